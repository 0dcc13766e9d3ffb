from collections.abc import Iterator

from backlore.surfaces.cli.pages import Page
from backlore.surfaces.commands.completion import Script


def script(page: Page, reply: Script) -> Iterator[str]:
    yield reply.script
