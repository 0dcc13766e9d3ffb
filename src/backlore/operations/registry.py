"""The registry. An operation's module is imported only when that operation is wanted."""

import re
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin

import msgspec
from msgspec import Struct

from backlore.errors import Refusal, bad_request, choose_from
from backlore.operations.context import Context
from backlore.text.clean import without_surrogates

# Each operation's name, and the module of this package that declares it.
MODULES = {
    "search": "search",
    "read": "read",
    "sessions": "sessions",
    "build": "upkeep",
    "status": "upkeep",
    "demo": "demo",
}

Caller = Literal["agent", "script", "person"]
EVERYONE: frozenset[Caller] = frozenset(get_args(Caller))
Handler = TypeVar("Handler", bound=Callable[[Context, Any], Struct])


class Field(NamedTuple):
    name: str
    type: Any
    default: Any  # `msgspec.NODEFAULT` if it is required.
    description: str
    aliases: tuple[str, ...]  # More flags for it on the command line.


class Operation(Struct, frozen=True):
    name: str
    prose: str  # Its first line is the summary.
    request: type[Struct]
    reply: type[Struct]
    handler: Callable[[Context, Any], Struct]
    writes: bool  # Whether that is its purpose. Any read may first take in new history.
    callers: frozenset[Caller]
    positional: str | None
    example: str

    @property
    def summary(self) -> str:
        return self.prose.partition("\n")[0]

    def fields(self) -> list[Field]:
        """Its own fields first, then those that it inherits."""
        # From the class itself: `msgspec.structs.fields` would cost a search two milliseconds.
        names, defaults = self.request.__struct_fields__, self.request.__struct_defaults__
        default_of = dict(zip(reversed(names), reversed(defaults), strict=False))
        fields: dict[str, Field] = {}
        for base in self.request.__mro__:
            for name, annotation in getattr(base, "__annotations__", {}).items():
                if name in names and name not in fields:
                    assert get_origin(annotation) is Annotated, f"{name} needs a description"
                    kind, about = get_args(annotation)[0], get_args(annotation)[-1]
                    default = default_of.get(name, msgspec.NODEFAULT)
                    aliases = (about.extra or {}).get("aliases", ())
                    fields[name] = Field(name, kind, default, about.description, aliases)
        return list(fields.values())

    def call(self, context: Context, values: Mapping[str, Any]) -> Struct:
        """Check a request from any surface, and run it."""
        if context.caller not in self.callers:
            remedy = f"Ask a person to run `backlore {self.name}`."
            raise Refusal("forbidden", f"{self.name} is not open to this caller.", remedy)
        for name in values:
            if name not in self.request.__struct_fields__:
                remedy = choose_from(name, self.request.__struct_fields__)
                raise bad_request(f"{self.name} has no field {name!r}.", remedy)
        given = {name: _plain(value) for name, value in values.items() if value is not None}
        try:
            request = msgspec.convert(given, self.request)
        except msgspec.ValidationError as error:
            raise self._explain(str(error), given) from None
        return self.handler(context, request)

    def _explain(self, fault: str, given: Mapping[str, Any]) -> Refusal:
        named = re.search(r"`\$\.(\w+)|field `(\w+)`", fault)
        name = named and (named[1] or named[2])
        field = next(field for field in self.fields() if field.name == name)
        if name not in given:
            return bad_request(f"{self.name} needs {name}.", f"{name}: {field.description}")
        message = f"{name} cannot be {given[field.name]!r:.80}: {fault.partition(' - at ')[0]}."
        if choices := choices_of(field.type):
            return bad_request(message, choose_from(str(given[field.name]), choices))
        return bad_request(message, f"{name}: {field.description}")


_declared: dict[str, Operation] = {}


def operation(
    *,
    example: str,
    positional: str | None = None,
    writes: bool = False,
    callers: frozenset[Caller] = EVERYONE,
) -> Callable[[Handler], Handler]:
    """Declare a function as an operation: its name, docstring and annotations are the contract."""

    def declare(handler: Handler) -> Handler:
        name, types = handler.__name__, handler.__annotations__
        prose = "\n".join(line.strip() for line in (handler.__doc__ or "").strip().splitlines())
        _declared[name] = Operation(
            name, prose, types["request"], types["return"], handler, writes, callers, positional,
            example,
        )  # fmt: skip
        return handler

    return declare


def get(name: str) -> Operation:
    import_module(f"{__package__}.{MODULES[name]}")
    return _declared[name]


def choices_of(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return list(dict.fromkeys(c for member in get_args(annotation) for c in choices_of(member)))


def _plain(value: Any) -> Any:
    """Bytes on a command line that are not UTF-8 arrive as lone surrogates."""
    if hasattr(value, "isoformat"):
        return value.isoformat()
    text = value.__fspath__() if hasattr(value, "__fspath__") else value
    return without_surrogates(text) if isinstance(text, str) else value
