"""A command's arguments, derived from its operation."""

import argparse
import os
import sys
from typing import Annotated, Any, NoReturn, get_args, get_origin

import msgspec

from backlore.errors import bad_request, choose_from
from backlore.operations.registry import Field, Operation, choices_of
from backlore.text.clean import decode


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
    """The fields that were given. Words that are no flags make up the positional ones."""
    split = words.index("--") if "--" in words else len(words)
    parser, flags = parser_of(operation)
    given, rest = parser.parse_known_args(words[:split])
    for word in rest:
        if word.startswith("-") and len(word) > 1 and " " not in word:
            message = f"{operation.command} has no flag {word.partition('=')[0]}."
            remedy = choose_from(word, flags).partition("Choose")[0]
            remedy += f"See `{parser.prog} --help`."
            if "query" in operation.positional:
                remedy += f" To search for it, put -- first: {parser.prog} -- {word}"
            raise bad_request(message, remedy)
    values = vars(given)
    values.pop("json", None)
    rest += words[split + 1 :]
    fields = {field.name: field for field in operation.fields()}
    for name in operation.positional:
        field = fields[name]
        if field.extra.get("from_file"):
            values[name] = _content(field, rest.pop(0) if rest else "-")
        elif rest and list in _types_in(field.type):
            values[name], rest = rest, []
        elif rest and name == "query":
            values[name], rest = " ".join(rest), []
        elif rest:
            values[name] = rest.pop(0)
    if rest:
        parser.error(f"{operation.command} has no use for the argument {rest[0]!r}")
    return values


def _content(field: Field, path: str) -> Any:
    """A file's text, or for a field that is no string, the JSON in it."""
    where = "Standard input" if path == "-" else path
    try:
        if path != "-":
            with open(path, "rb") as file:
                text = decode(file.read(), strict=True)
        elif sys.stdin is None or sys.stdin.isatty():
            raise bad_request(f"No {field.name} is given.", "Name a FILE, or pipe it in.")
        else:
            text = decode(sys.stdin.buffer.read(), strict=True)
        return text if field.type is str else msgspec.json.decode(text)
    except OSError as error:
        raise bad_request(f"{where} cannot be read: {error.strerror}.", "Check its name.") from None
    except UnicodeError:
        raise bad_request(f"{where} is not UTF-8 text.", "Save it as UTF-8.") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise bad_request(f"{where} is not JSON: {error}.", field.description) from None


def parser_of(operation: Operation) -> tuple[argparse.ArgumentParser, list[str]]:
    """Its parser, and all of its flags."""
    usage, about, flags = "%(prog)s", operation.prose, ["--json"]
    parser = _Parser(
        f"backlore {operation.command}",
        epilog=f"example:\n  backlore {operation.example}",
        formatter_class=_Formatter,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,  # A later flag would break a script that abbreviates.
    )
    fields = {field.name: field for field in operation.fields()}
    for field in map(fields.pop, operation.positional):
        is_file = field.extra.get("from_file")
        name = "FILE" if is_file else field.name.upper()
        usage += f" {name}" if field.default is msgspec.NODEFAULT and not is_file else f" [{name}]"
        about += f"\n\n{name}{' (else standard input)' * bool(is_file)}: {field.description}"
    for field in fields.values():
        names = [flag(name) for name in (field.name, *field.extra.get("aliases", ()))]
        flags += parser.add_argument(*names, **_options(field)).option_strings
    parser.add_argument("--json", action="store_true", help="Print the reply as JSON.")
    parser.usage, parser.description = f"{usage} [options]", about
    return parser, flags


def _options(field: Field) -> dict[str, Any]:
    """Values are only converted here. The registry checks them, alike for every surface."""
    types, about = _types_in(field.type), field.description.replace("%", "%%")
    if bool in types:
        is_on = field.default is True
        return {"action": argparse.BooleanOptionalAction if is_on else "store_true", "help": about}
    if choices := choices_of(field.type):
        are_named = all(f"`{choice}`" in about for choice in choices)
        about += "" if are_named else f" One of: {', '.join(choices)}."
    if field.default and field.default is not msgspec.NODEFAULT:
        about += f" Default: {field.default}."
    options: dict[str, Any] = {"help": about, "metavar": field.name.rpartition("_")[2].upper()}
    if list in types:
        return options | {"action": "extend", "type": lambda text: text.split(",")}
    number = next((kind for kind in (float, int) if kind in types), None)
    return options | {"type": number, "metavar": "N"} if number else options


def _types_in(annotation: Any) -> set[Any]:
    origin = get_origin(annotation)
    members = get_args(annotation)[:1] if origin is Annotated else get_args(annotation)
    return {origin or annotation}.union(*map(_types_in, members))
