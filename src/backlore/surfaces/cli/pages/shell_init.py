from collections.abc import Iterator

from backlore.operations.shell_init import Script
from backlore.surfaces.cli.pages import Page


def script(page: Page, reply: Script) -> Iterator[str]:
    yield reply.script.removesuffix("\n")
