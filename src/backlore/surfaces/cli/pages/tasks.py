from collections.abc import Iterator

from backlore.notes.tasks import Task
from backlore.operations.tasks import Tasks
from backlore.surfaces.cli.pages import Page
from backlore.surfaces.cli.style import harmless, joined, paint

_COLOURS = {"in_progress": "yellow", "completed": "green", "failed": "red"}


def tasks(page: Page, reply: Tasks) -> Iterator[str]:
    origin = f"inherited from {reply.inherited_from}" if reply.inherited_from else None
    version = f"version {reply.version}" if reply.version else None
    yield joined(paint("bold", reply.session), version, origin and harmless(origin))
    yield from _lines(reply.tasks)
    for child in reply.subagents:
        yield "\n" + joined(paint("bold", child.session), harmless(child.title or ""))
        yield from _lines(child.tasks)


def _lines(listed: list[Task]) -> Iterator[str]:
    for task in listed:
        status = paint(_COLOURS.get(task.status, "dim"), f"{task.status:<11}")
        yield f"{task.position:>3}  {status}  {harmless(task.subject)}"
        if task.note:
            yield " " * 18 + paint("dim", task.note)
