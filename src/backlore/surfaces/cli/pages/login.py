from collections.abc import Iterator

from backlore.operations.login import LoggedIn
from backlore.surfaces.cli.pages import Page
from backlore.surfaces.cli.style import harmless


def logged_in(page: Page, reply: LoggedIn) -> Iterator[str]:
    yield harmless(f"Logged in to {reply.url} as {reply.user}, device {reply.device}.")
