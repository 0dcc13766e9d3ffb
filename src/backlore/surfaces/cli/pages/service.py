from collections.abc import Iterator

from backlore.surfaces.cli.pages import Page
from backlore.surfaces.cli.style import joined, paint
from backlore.surfaces.commands.service import Service


def service(page: Page, reply: Service) -> Iterator[str]:
    state = "running" if reply.running else "stopped" if reply.installed else "not installed"
    yield joined(paint("bold", state), reply.manager, paint("dim", reply.path))
    if reply.url:
        yield f"A daemon serves at {reply.url}"
