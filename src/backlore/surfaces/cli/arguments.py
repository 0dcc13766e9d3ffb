"""A command's arguments, derived from its operation."""

import argparse
import os
from typing import Annotated, Any, NoReturn, get_args, get_origin

import msgspec

from backlore.errors import bad_request, choose_from
from backlore.operations.registry import Field, Operation, choices_of


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        # With no width, argparse imports shutil and its compressors for every command.
        try:
            width = min(100, os.get_terminal_size().columns - 2)
        except OSError:
            width = 100
        super().__init__(prog, max_help_position=26, width=max(40, width))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise bad_request(f"{message[:1].upper()}{message[1:]}.", f"See `{self.prog} --help`.")


def parse(operation: Operation, words: list[str]) -> dict[str, Any]:
    """The fields that were given. Words that are no flags make up the positional one."""
    split = words.index("--") if "--" in words else len(words)
    parser, flags = _parser(operation)
    given, rest = parser.parse_known_args(words[:split])
    for word in rest:
        if word.startswith("-") and len(word) > 1 and " " not in word:
            message = f"{operation.name} has no flag {word.partition('=')[0]}."
            remedy = (
                choose_from(word, flags).partition("Choose")[0] + f"See `{parser.prog} --help`."
            )
            if operation.positional == "query":
                remedy += f" To search for it, put -- first: {parser.prog} -- {word}"
            raise bad_request(message, remedy)
    values = vars(given)
    values.pop("json", None)
    if rest := rest + words[split + 1 :]:
        if operation.positional is None:
            parser.error(f"{operation.name} takes no argument, and got {rest[0]!r}")
        values[operation.positional] = " ".join(rest)
    return values


def _parser(operation: Operation) -> tuple[_Parser, list[str]]:
    usage, about, flags = "%(prog)s", operation.prose, ["--json"]
    parser = _Parser(
        f"backlore {operation.name}",
        epilog=f"example:\n  backlore {operation.example}",
        formatter_class=_Formatter,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,  # A later flag would break a script that abbreviates.
    )
    for field in operation.fields():
        if field.name == operation.positional:
            name = field.name.upper()
            usage += f" {name}" if field.default is msgspec.NODEFAULT else f" [{name}]"
            about += f"\n\n{name}: {field.description}"
        else:
            names = [flag(name) for name in (field.name, *field.aliases)]
            parser.add_argument(*names, **_options(field))
            flags += names
    parser.add_argument("--json", action="store_true", help="Print the reply as JSON.")
    parser.usage, parser.description = f"{usage} [options]", about
    return parser, flags


def _options(field: Field) -> dict[str, Any]:
    """Values are only converted here. The registry checks them, alike for every surface."""
    types, about = _types_in(field.type), field.description
    if bool in types:
        return {"action": "store_true", "help": about}
    if choices := choices_of(field.type):
        about += (
            "" if all(f"`{c}`" in about for c in choices) else f" One of: {', '.join(choices)}."
        )
    about += f" Default: {field.default}." if field.default else ""
    options: dict[str, Any] = {"help": about, "metavar": field.name.rpartition("_")[2].upper()}
    if list in types:
        return options | {"action": "extend", "type": lambda text: text.split(",")}
    return options | {"type": int, "metavar": "N"} if int in types else options


def _types_in(annotation: Any) -> set[Any]:
    origin = get_origin(annotation)
    members = get_args(annotation)[:1] if origin is Annotated else get_args(annotation)
    return {origin or annotation}.union(*map(_types_in, members))
