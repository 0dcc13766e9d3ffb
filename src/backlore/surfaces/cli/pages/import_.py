from collections.abc import Iterator

from backlore.operations.import_ import Imported
from backlore.surfaces.cli.pages import Page, parts
from backlore.surfaces.cli.style import counted, harmless, paint


def imported(page: Page, reply: Imported) -> Iterator[str]:
    first, *others = reply.sessions
    where = counted(len(reply.sessions), "session") if others else harmless(first)
    yield f"{paint('bold', 'Added ' + counted(reply.added, 'event'))} to {where}."
    yield from parts.problems(reply.problems)
