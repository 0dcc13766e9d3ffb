from collections.abc import Iterator

from backlore.operations.tail import Ending
from backlore.surfaces.cli.pages import Page
from backlore.surfaces.cli.style import counted, harmless, joined, paint


def ending(page: Page, reply: Ending) -> Iterator[str]:
    if page.values.get("strip_ansi", True):
        yield harmless(reply.text).removesuffix("\n")
    else:
        yield reply.text.removesuffix("\n") + "\x1b[0m" * ("\x1b" in reply.text)
    size = counted(reply.total_bytes, "byte")
    yield joined(
        paint("magenta", reply.session),
        paint("green", "live") if reply.live else "ended",
        paint("red", f"exit {reply.exit_code}" if reply.exit_code else None),
        f"the end of {size}" if reply.truncated else f"all {size}",
        f"{reply.dropped_bytes:,} dropped from the middle" if reply.dropped_bytes else None,
    )
