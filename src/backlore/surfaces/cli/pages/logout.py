from collections.abc import Iterator

from backlore.operations.logout import LoggedOut
from backlore.surfaces.cli.pages import Page


def logged_out(page: Page, reply: LoggedOut) -> Iterator[str]:
    yield f"Logged out of {reply.url}." if reply.url else "This device was not logged in."
