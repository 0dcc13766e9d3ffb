import sys
from collections.abc import Iterator

from backlore.surfaces.cli.pages import Page
from backlore.surfaces.cli.style import paint
from backlore.surfaces.commands.serve import Address


def address(page: Page, reply: Address) -> Iterator[str]:
    yield f"backlore is {'already ' * reply.already_running}serving at {paint('bold', reply.url)}"
    if reply.link:
        yield f"  web app     {reply.link}\n              It works once, and may approve memories."
    # Elsewhere, this output may be a service's log.
    if sys.stdout.isatty():
        yield f"  token       {reply.token}\n  read_token  {reply.read_token}"
    else:
        yield "`backlore serve --json` prints its tokens."
