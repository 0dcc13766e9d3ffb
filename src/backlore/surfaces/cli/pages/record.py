from collections.abc import Iterator

from backlore.operations.record import Recorded
from backlore.surfaces.cli.pages import Page


def recorded(page: Page, reply: Recorded) -> Iterator[str]:
    """Nothing: the output is the command's alone."""
    yield from ()
