"""A client's config file, JSON or TOML, as values that can be put and dropped by their keys."""

import os
from typing import Any

from backlore.clients import jsonc, toml
from backlore.clients.files import Edit, content_of, refusal, text_of
from backlore.clients.jsonc import Keys

_MEND = "Correct it, and run this again."


class Settings:
    def __init__(self, path: str) -> None:
        self.path, self.is_toml, self.content = path, path.endswith(".toml"), content_of(path)
        self.text = text_of(path, self.content)
        if not self.is_toml and jsonc.is_blank(self.text):
            self.text += "\n{}\n" if self.text.strip() else "{}\n"
        self.original = self.text

    def get(self, keys: Keys, shape: type = dict) -> Any:
        """The object or list there; an empty one if there is none."""
        value: Any = self._values()
        for depth, key in enumerate((*keys, None)):
            if not issubclass(type(value), shape if key is None else dict):
                where = ".".join(map(str, keys[:depth])) or "its top level"
                raise refusal(self.path, f"has a value of the wrong type at {where}", _MEND)
            if key is not None:
                if key not in value:
                    return shape()
                value = value[key]
        return value

    def put(self, keys: Keys, value: Any) -> None:
        self.text = (toml.put if self.is_toml else jsonc.put)(self.text, keys, value)

    def drop(self, keys: Keys) -> None:
        self.text = (toml.drop if self.is_toml else jsonc.drop)(self.text, keys)

    def edit(self, what: str, detail: str | None) -> list[Edit]:
        if self.text == self.original:
            return []
        self._values()  # What would not parse is never written.
        is_spent = self.text.strip() in ("", "{}") and not os.path.islink(self.path)
        return [Edit(self.path, what, detail, self.content, None if is_spent else self.text)]

    def _values(self) -> Any:
        try:
            return toml.load(self.text) if self.is_toml else jsonc.load(self.text)
        except (ValueError, RecursionError) as error:
            language = "TOML" if self.is_toml else "JSON"
            raise refusal(self.path, f"is not valid {language}: {error}", _MEND) from None
