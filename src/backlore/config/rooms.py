"""`[[rooms]]`: the team rooms that may be fetched."""

import re

from msgspec import Struct

from backlore.config import Config
from backlore.errors import choose_from

# For each provider: its usual address, what its ids look like, and that in words.
_PROVIDERS = {
    "groupmind": ("https://groupmind.one/api/v1", r"\w[\w.-]*", "the room's slug or id"),
    "slack": ("https://slack.com/api", r"[A-Z][A-Z0-9]+", "the channel's id, such as C024BE91L"),
    "discord": ("https://discord.com/api/v10", r"[0-9]+", "the channel's id, which is a number"),
    "matrix": (None, r"!\S+|#\S+:\S+", "the room's id (!...) or alias (#dev:example.org)"),
}
PROVIDERS = tuple(_PROVIDERS)
_URL = r"https?://(\[[0-9a-fA-F:.]+\]|[\w.-]+)(:\d{1,5})?(/[^\s?#]*)?"


class _Written(Struct, forbid_unknown_fields=True):
    name: str
    provider: str
    room: str | int | None = None
    url: str | None = None
    token_env: str | None = None
    token_file: str | None = None


class Room(Struct, frozen=True):
    name: str
    provider: str
    remote: str  # What the provider calls it. With the provider, this is its identity.
    url: str
    token_env: str | None
    token_file: str | None


def of(config: Config) -> list[Room]:
    if isinstance(config.tables.get("rooms"), dict):
        raise config.bad("has [rooms] in single brackets", "Begin each room with [[rooms]].")
    rooms: list[Room] = []
    for written in config.table("rooms", list[_Written], []):
        room = _checked(config, written)
        for other in rooms:
            if other.name.casefold() == room.name.casefold():
                raise config.bad(f"has two rooms named {room.name!r}", "Rename one of them.")
            if (other.provider, other.remote) == (room.provider, room.remote):
                fault = f"has the same room twice, as {other.name!r} and as {room.name!r}"
                raise config.bad(fault, "Remove one. If their servers differ, give one by its id.")
        rooms.append(room)
    return rooms


def _checked(config: Config, written: _Written) -> Room:
    """Only the name and the provider are ever quoted: any other value may be a pasted token."""
    name, provider = written.name, written.provider
    if not re.fullmatch(r"\w[\w.-]{0,79}", name) or ".." in name:
        remedy = "Use up to 80 letters, digits, dashes, underscores and single dots."
        raise config.bad(f"has a room named {name!r:.80}", remedy)
    if provider not in _PROVIDERS:
        fault = f"gives the room {name!r} an unknown provider, {provider!r:.40}"
        raise config.bad(fault, choose_from(provider, PROVIDERS))
    usual_url, shape, in_words = _PROVIDERS[provider]
    remote = name if written.room is None else str(written.room)
    if not re.fullmatch(shape, remote) or ".." in remote:
        raise config.bad(f"has no usable `room` for {name!r}", f"Set it to {in_words}.")
    url = usual_url if written.url is None else written.url
    if url is None or not re.fullmatch(_URL, url):
        remedy = "Set it to the server's address, such as https://example.org, with no password."
        raise config.bad(f"has no usable `url` for the room {name!r}", remedy)
    if bool(written.token_env) == bool(written.token_file):
        fault = f"needs either token_env or token_file for the room {name!r}"
        raise config.bad(fault, "Name the one variable or file that holds its token.")
    if written.token_env and not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", written.token_env):
        fault = f"has a token_env for the room {name!r} that is no variable's name"
        raise config.bad(fault, "Give the variable's name, such as SLACK_TOKEN, not the token.")
    file = config.path(written.token_file) if written.token_file else None
    return Room(name, provider, remote, url.rstrip("/"), written.token_env or None, file)
