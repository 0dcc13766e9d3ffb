"""Edit TOML, leaving its comments with the tables that they speak of.

To tomlkit, the comments above a table end the one before. So whole tables are added and removed as
text, if the result then parses to the right values; all else is tomlkit's.
"""

import re
import tomllib
from contextlib import suppress
from typing import Any

import tomlkit

from backlore.clients.jsonc import Keys

load = tomllib.loads


def put(text: str, keys: Keys, value: Any) -> str:
    holder: Any
    document = holder = tomlkit.parse(text)
    depth = 0
    while depth < len(keys) - 1 and keys[depth] in holder:
        holder, depth = holder[keys[depth]], depth + 1
    holder[keys[depth]] = _nested(keys[depth + 1 :], value)
    table = tomlkit.dumps(_nested(keys, value))
    appended = f"{text}\n{table}" if text else table
    return _plainest(text, appended if isinstance(value, dict) else "", tomlkit.dumps(document))


def drop(text: str, keys: Keys) -> str:
    holder: Any
    document = holder = tomlkit.parse(text)
    for key in keys[:-1]:
        holder = holder[key]
    del holder[keys[-1]]
    name = re.escape(".".join(map(str, keys)))
    # The line break before its header, and its lines up to the last that is no comment.
    header = rf"(?m)(?:\r?\n|\A)\[{name}(?:\.[^\]\n]+)?\].*"
    table = header + r"(?:(?:\n[ \t]*(?:#.*|\r?$))*\n[ \t]*[^\s#\[].*)*\n?"
    cut = text
    while found := re.search(table, cut):
        before, after = cut[: found.start()], cut[found.end() :]
        cut = before + ("\n" if before and after and not before.endswith("\n") else "") + after
    return _plainest(text, cut, tomlkit.dumps(document))


def _nested(keys: Keys, value: Any) -> Any:
    for key in reversed(keys):
        value = {key: value}
    return value


def _plainest(original: str, as_text: str, by_library: str) -> str:
    def meaning(text: str) -> dict[str, Any]:
        return {name: value for name, value in load(text).items() if value != {}}

    result = by_library
    with suppress(tomllib.TOMLDecodeError):
        result = as_text if meaning(as_text) == meaning(by_library) else by_library
    has_crlf = "\r\n" in original and "\n" not in original.replace("\r\n", "")
    return result.replace("\r\n", "\n").replace("\n", "\r\n") if has_crlf else result
