from collections.abc import Iterator

from backlore.operations.attune import Proposals
from backlore.surfaces.cli.pages import Page
from backlore.surfaces.cli.style import joined, paint


def proposals(page: Page, reply: Proposals) -> Iterator[str]:
    for each in reply.proposals:
        yield joined(paint("bold", each.id), each.action, each.status)
