from collections.abc import Iterator

from backlore.operations.restore import Restored
from backlore.surfaces.cli.pages import Page
from backlore.surfaces.cli.pages.backup import contents
from backlore.surfaces.cli.style import harmless, paint


def restored(page: Page, reply: Restored) -> Iterator[str]:
    verb = paint("bold", "Verified" if reply.dry_run else "Restored")
    yield f"{verb} {harmless(reply.path)}, made {harmless(reply.created_at)}"
    yield contents(reply)
    if reply.set_aside_path:
        yield f"What was here before is in {harmless(reply.set_aside_path)}."
