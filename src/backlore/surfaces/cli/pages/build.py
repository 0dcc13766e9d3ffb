from collections.abc import Iterator

from backlore.operations.build import Built
from backlore.surfaces.cli.pages import Page, parts
from backlore.surfaces.cli.style import counted, paint


def built(page: Page, reply: Built) -> Iterator[str]:
    totals = f"{counted(reply.event_count, 'event')} in {counted(reply.session_count, 'session')}"
    added = paint("bold", f"Added {counted(reply.added, 'event')}")
    yield f"{added}. The archive has {totals}."
    yield from parts.problems(reply.problems)
