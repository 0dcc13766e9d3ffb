"""Where backlore keeps its data, and what `config.toml` there says."""

import os
from collections.abc import Collection, Mapping
from typing import Any

from msgspec import Struct

from backlore.errors import Refusal, choose_from
from backlore.text.clean import decode
from backlore.text.paths import is_absolute, is_within


class Config(Struct, frozen=True):
    folder: str
    roots: dict[str, list[str]] = {}  # More folders to read, by source.
    excluded_sources: list[str] = []
    excluded_projects: list[str] = []

    def excludes_project(self, project: str | None) -> bool:
        return project is not None and any(is_within(project, p) for p in self.excluded_projects)


def user_home(env: Mapping[str, str]) -> str:
    return env.get("USERPROFILE" if os.name == "nt" else "HOME") or os.path.expanduser("~")


def expand(path: str, env: Mapping[str, str]) -> str:
    """Make a typed path absolute. One from another system, such as `C:\\src`, stays as it is."""
    if path == "~" or path.startswith(("~/", "~\\")):
        path = user_home(env) + path[1:]
    foreign = is_absolute(path) and not os.path.isabs(path)
    return path if foreign else os.path.abspath(path)


def data_folder(env: Mapping[str, str]) -> str:
    return expand(env.get("BACKLORE_HOME") or "~/.backlore", env)


def load(folder: str, env: Mapping[str, str], sources: Collection[str]) -> Config:
    path = os.path.join(folder, "config.toml")
    try:
        with open(path, "rb") as file:
            data = file.read()
    except (FileNotFoundError, NotADirectoryError):
        return Config(folder)
    except OSError as error:
        raise _bad(path, f"cannot be read: {error.strerror}", "Make it a readable file.") from None

    tables = _parse(path, data)
    keys = {"roots": list(sources), "exclude": ["sources", "projects"]}
    for table, values in tables.items():
        _check_table(path, table, values, keys)
    exclude = tables.get("exclude", {})
    for name in exclude.get("sources", []):
        if name not in sources:
            raise _bad(path, f"excludes an unknown source, {name!r}", choose_from(name, sources))

    def folders(paths: list[str]) -> list[str]:
        for each in paths:
            if not (is_absolute(each) or each.startswith("~")):
                remedy = "Write the folder in full, or from ~."
                raise _bad(path, f"has a relative path, {each!r}", remedy)
        return [expand(each, env) for each in paths]

    roots = {source: folders(paths) for source, paths in tables.get("roots", {}).items()}
    return Config(folder, roots, exclude.get("sources", []), folders(exclude.get("projects", [])))


def _parse(path: str, data: bytes) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(decode(data, strict=True).replace("\r\n", "\n").replace("\r", "\n"))
    except UnicodeError:
        raise _bad(path, "is not UTF-8 text", "Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        remedy = "Correct that line. Put Windows paths in single quotes: 'C:\\src'."
        raise _bad(path, f"is not valid TOML: {error}", remedy) from None


def _check_table(path: str, table: str, values: object, keys: dict[str, list[str]]) -> None:
    if table not in keys:
        raise _bad(path, f"has an unknown key, {table!r}", choose_from(table, keys))
    if not isinstance(values, dict):
        raise _bad(path, f"gives {table} a value", f"Write it as a table: [{table}].")
    for key, value in values.items():
        if key not in keys[table]:
            raise _bad(path, f"has an unknown key, '{table}.{key}'", choose_from(key, keys[table]))
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            remedy = f'Write it as a list of strings: {key} = ["..."].'
            raise _bad(path, f"has a wrong value for {table}.{key}", remedy)


def _bad(path: str, fault: str, remedy: str) -> Refusal:
    return Refusal("bad_config", f"{path} {fault}.", remedy)
