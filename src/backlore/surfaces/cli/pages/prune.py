from collections.abc import Iterator

from backlore.operations.prune import Pruned
from backlore.surfaces.cli.pages import Page, parts
from backlore.surfaces.cli.style import age, counted, harmless, joined, paint


def pruned(page: Page, reply: Pruned) -> Iterator[str]:
    for session in reply.sessions:
        yield joined(
            paint("magenta", session.id),
            harmless(" ".join((session.title or "").split())),
            f"ended {age(session.ended)}" if session.whole else f"events before {session.ended}",
            "over the size cap" if session.reason == "size" else None,
            parts.megabytes(session.bytes),
        )
    if not reply.sessions:
        yield "Nothing to prune."
        return
    verb = paint("bold", "Would remove" if reply.dry_run else "Removed")
    what = f"{counted(reply.event_count, 'event')} of {counted(reply.session_count, 'session')}"
    yield f"{verb} {what}, about {parts.megabytes(reply.bytes)}."
