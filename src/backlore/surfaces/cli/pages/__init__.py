"""Replies as compact text, for people and agents alike.

A reply `operations.rooms.RoomList` is rendered by `pages.rooms.room_list(page, reply)`.
"""

import re
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from backlore.operations.reading import History
from backlore.surfaces.cli.style import as_flags, harmless, paint


class Page:
    def __init__(self, operation: str, values: Mapping[str, Any]) -> None:
        self.is_demo, self.values = operation == "demo", values
        self._resumes: set[str] = set()

    def resume(self, command: str | None) -> str:
        """Once a page is enough."""
        if command is None or command in self._resumes:
            return ""
        self._resumes.add(command)
        return f"  ·  {command}"


def renderer(reply_type: type) -> Any:
    module = import_module(f"{__name__}.{reply_type.__module__.rpartition('.')[2]}")
    return getattr(module, re.sub(r"(?<=.)(?=[A-Z])", "_", reply_type.__name__).lower())


def render(operation: str, values: Mapping[str, Any], reply: Any) -> str:
    lines = list(renderer(type(reply))(Page(operation, values), reply))
    if hint := getattr(reply, "hint", None):
        lines.append(harmless(as_flags(hint)))
    if isinstance(reply, History):
        masked = f"Masked: {', '.join(reply.redacted)}. " if reply.redacted else ""
        lines.append(paint("dim", masked + reply.note))
    if operation == "demo":
        lines.append("\nThis history is made up. For your own, run: backlore search QUERY")
    return "\n".join(lines)
