"""A task, and how one is read from what a model sends."""

from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct

from backlore.errors import Refusal, bad_request, choose_from
from backlore.text.clean import clean, without_surrogates

Status = Literal["pending", "in_progress", "completed", "failed", "cancelled"]
STATUSES: tuple[Status, ...] = get_args(Status)
OPEN: tuple[Status, ...] = ("pending", "in_progress")
MOST_TASKS, LONGEST_TEXT = 200, 10_000

# Near-misses, in order of preference. Names are compared without case, `_`, `-` or spaces.
_NAMES = {
    "subject": ("subject", "content", "title", "task", "text", "step", "name", "description"),
    "status": ("status", "state"),
    "active_form": ("activeform",),
    "note": ("note", "notes", "reason", "description"),
}
_STATUSES: dict[Status, tuple[str, ...]] = {
    "pending": ("pending", "todo", "open", "notstarted"),
    "in_progress": ("inprogress", "doing", "active", "started", "running"),
    "completed": ("completed", "complete", "done", "finished"),
    "failed": ("failed", "fail", "error"),
    "cancelled": ("cancelled", "canceled", "skipped", "dropped"),
}


class Task(Struct, kw_only=True):
    position: int
    subject: str
    status: Status
    active_form: str | None
    note: str | None
    updated_at: str = ""


def tasks_of(given: object) -> list[Task]:
    if isinstance(given, str):  # Models often send a list as its JSON text.
        try:
            given = msgspec.json.decode(given)
        except (msgspec.DecodeError, RecursionError):
            given = None
    if isinstance(given, dict):
        given = given.get("tasks", given.get("todos"))
    if not isinstance(given, list | tuple):
        raise _bad("tasks", "is not a list", 'Send all of them: [{"subject": "..."}].')
    if len(given) > MOST_TASKS:
        remedy = "Merge or drop finished ones."
        raise _bad("tasks", f"has {len(given)} items, and the most is {MOST_TASKS}", remedy)
    return [_task(index, item) for index, item in enumerate(given)]


def _task(index: int, item: object) -> Task:
    where = f"tasks[{index}]"
    item = {"subject": item} if isinstance(item, str) else item
    if not isinstance(item, dict):
        raise _bad(where, "is not an object", 'Write it as {"subject": "..."}.')
    # Other keys, such as the `position` of a list that is sent back, say nothing.
    given = {_bare(str(key)): value for key, value in item.items() if value is not None}
    subject, status, active_form, note = (_text(where, name, given) for name in _NAMES)
    if not subject:
        raise _bad(f"{where}.subject", "is missing or blank", "Say what is to be done.")
    is_ticked = given.get("done") is True or given.get("completed") is True
    spelling = _bare(status or ("done" if is_ticked else "pending"))
    known = next((each for each in STATUSES if spelling in _STATUSES[each]), None)
    if known is None:
        remedy = choose_from(status or "", STATUSES)
        raise _bad(f"{where}.status", f"cannot be {status!r:.80}", remedy)
    return Task(
        position=index + 1, subject=subject, status=known, active_form=active_form, note=note
    )


def _text(where: str, field: str, given: dict[str, Any]) -> str | None:
    value = next((given.pop(name) for name in _NAMES[field] if name in given), "")
    if not isinstance(value, str):
        raise _bad(f"{where}.{field}", "is not a string", "Write it as text.")
    if len(value) > LONGEST_TEXT:
        raise _bad(f"{where}.{field}", f"is over {LONGEST_TEXT:,} characters", "Shorten it.")
    return clean(without_surrogates(value)).strip() or None


def _bare(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _bad(where: str, fault: str, remedy: str) -> Refusal:
    return bad_request(f"{where} {fault}.", f"{remedy} The stored list is unchanged.")
