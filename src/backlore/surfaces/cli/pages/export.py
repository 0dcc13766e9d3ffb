from collections.abc import Iterator

from backlore.operations.export import Exported
from backlore.surfaces.cli.pages import Page, parts
from backlore.surfaces.cli.style import counted, harmless, paint


def exported(page: Page, reply: Exported) -> Iterator[str]:
    what = f"{counted(reply.event_count, 'event')} of {counted(reply.session_count, 'session')}"
    size = parts.megabytes(reply.bytes)
    yield f"{paint('bold', 'Wrote')} {what} to {harmless(reply.path)} ({size})."
