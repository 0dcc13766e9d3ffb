import json
from collections.abc import Iterator

from backlore.operations.query import Answer
from backlore.surfaces.cli.pages import Page
from backlore.surfaces.cli.style import harmless, paint


def answer(page: Page, reply: Answer) -> Iterator[str]:
    if reply.printed:
        yield paint("dim", reply.printed.rstrip())
    result = reply.result
    yield harmless(
        result if isinstance(result, str) else json.dumps(result, indent=1, ensure_ascii=False)
    )
