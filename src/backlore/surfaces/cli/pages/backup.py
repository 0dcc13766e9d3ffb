from collections.abc import Iterator

from backlore.operations.backup import Saved
from backlore.surfaces.cli.pages import Page, parts
from backlore.surfaces.cli.style import counted, harmless, joined, paint


def contents(reply: Saved) -> str:
    return "  " + joined(
        f"{counted(reply.event_count, 'event')} of {counted(reply.session_count, 'session')}",
        counted(reply.log_count, "terminal log") if reply.log_count else None,
        counted(reply.memory_count, "memory file") if reply.memory_count else None,
        parts.megabytes(reply.bytes),
    )


def saved(page: Page, reply: Saved) -> Iterator[str]:
    yield f"{paint('bold', 'Saved and verified')} {harmless(reply.path)}"
    yield contents(reply)
    yield "It holds your history unmasked. Keep it private."
