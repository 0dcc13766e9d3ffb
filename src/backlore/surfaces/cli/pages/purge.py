from collections.abc import Iterator

from backlore.operations.purge import Purged
from backlore.surfaces.cli.pages import Page
from backlore.surfaces.cli.style import counted, harmless, paint

_PATHS = 20


def purged(page: Page, reply: Purged) -> Iterator[str]:
    if not (reply.sessions or reply.also):
        yield "Nothing of it is in the archive."
        return
    verb = paint("bold", "Erased" if reply.erased else "Would erase")
    yield f"{verb} {counted(reply.event_count, 'event')}:"
    yield from (f"  {harmless(line)}" for line in reply.what())
    yield "Out of reach: backups and exports made before" + (", and" if reply.out_of_reach else ".")
    yield from (f"  {harmless(path)}" for path in reply.out_of_reach[:_PATHS])
    if (more := len(reply.out_of_reach) - _PATHS) > 0:
        yield f"  And {more:,} more; --json lists all."
