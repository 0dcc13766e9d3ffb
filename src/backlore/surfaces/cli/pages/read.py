from collections.abc import Iterator

from backlore.archive.views import EventView
from backlore.operations.read import Events
from backlore.surfaces.cli.pages import Page, parts
from backlore.surfaces.cli.style import counted, harmless, joined, paint


def events(page: Page, reply: Events) -> Iterator[str]:
    yield from parts.heading(page, reply.session)
    yield ""
    if reply.prompt and reply.prompt.id not in [event.id for event in reply.events]:
        yield from _event(reply.prompt, None)
    for event in reply.events:
        is_opened = event.id == page.values.get("id", page.values.get("read"))
        yield from _event(event, page.values.get("line") if is_opened else None)
    if not reply.events:
        yield "No events."


def _event(event: EventView, line: int | None) -> Iterator[str]:
    folder = event.folder if event.kind == "command" else None
    yield joined(*parts.what(event), *(paint("dim", f) for f in (folder, event.time, event.id)))
    is_numbered = line is not None or event.text_offset > 0
    for number, text in enumerate(event.text.removesuffix("\n").split("\n"), event.line):
        margin = f"{'>' if number == line else ' '}{number:>6}  " if is_numbered else "  "
        yield paint("dim", margin) + (paint("match", text) if number == line else harmless(text))
    if event.next_text_offset:
        rest = counted(event.total_chars - event.next_text_offset, "more character")
        yield paint("dim", f"  … {rest} ({counted(event.total_lines, 'line')} in all)")
    yield ""
