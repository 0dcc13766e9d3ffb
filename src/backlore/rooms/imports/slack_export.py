"""A Slack export. Only the folders of listed channels are read, and so never a direct message."""

import unicodedata
import zipfile
from collections.abc import Iterator
from typing import TypeVar

import msgspec
from msgspec import Struct

from backlore.archive.database import Archive
from backlore.config import Config
from backlore.errors import Refusal
from backlore.indexing.importing import Taken
from backlore.rooms.imports.bundle import Member, members_of
from backlore.rooms.imports.destination import Destination
from backlore.rooms.pages import Message
from backlore.rooms.slack_text import Post, User, handle_key, message_of

FORMATS = "a Slack export (zip or folder)"
LARGEST_EXPORT = 16 << 30
_AGAIN = "Download the export again. Nothing was imported."
_NOT_MESSAGES = ("message_changed", "message_deleted", "tombstone")

Item = TypeVar("Item")


class _Channel(Struct):
    id: str
    name: str
    is_im: bool = False
    is_mpim: bool = False

    @property
    def is_direct(self) -> bool:
        """A group conversation may be listed among the private channels."""
        return self.is_im or self.is_mpim or self.name.startswith("mpdm-")


def take(archive: Archive, config: Config, path: str, name: str | None) -> Taken | None:
    try:
        with members_of(path, "channels.json") as members:
            return _Export(path, members).store(archive, config) if members else None
    except zipfile.BadZipFile:
        raise Refusal("bad_export", f"{path} is a damaged or unfinished zip.", _AGAIN) from None


class _Export:
    def __init__(self, path: str, members: dict[str, Member]) -> None:
        self.path, self.members, self.taken = path, members, Taken()
        self.names: dict[str, str] = {}

    def store(self, archive: Archive, config: Config) -> Taken:
        channels = self._items("channels.json", _Channel)
        if self.taken.problems and not channels:
            message = f"{self.path} has no usable channels.json. {self.taken.problems[0][1]}"
            raise Refusal("bad_export", message, _AGAIN)
        channels = [c for c in channels + self._items("groups.json", _Channel) if not c.is_direct]
        days = self._days(channels)
        self.names = {channel.id: channel.name for channel in channels}
        for user in self._items("org_users.json", User) + self._items("users.json", User):
            self.names[user.id] = user.shown() or user.id
            self.names[handle_key(user.id)] = user.name or user.id
        for channel in channels:
            destination = Destination(archive, config, "slack", channel.id, channel.name)
            destination.take(self._messages(days[channel.id]), self.path, self.taken)
        if not self.taken.sessions:
            self.taken.problems = [(self.path, self._why_empty())]
        return self.taken

    def _why_empty(self) -> str:
        if not self.taken.problems:
            return "None of the channels that its channels.json lists has a message."
        file, cause = self.taken.problems[0]
        return cause if file == self.path else f"In {file.removeprefix(f'{self.path}/')}: {cause}"

    def _days(self, channels: list[_Channel]) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for name in sorted(self.members):
            folder, _, file = name.rpartition("/")
            if folder and file.endswith(".json") and not file.startswith("."):
                folders.setdefault(folder, []).append(name)
        days = {c.id: folders.get(unicodedata.normalize("NFC", c.name), []) for c in channels}
        size = sum(self.members[name].size for names in days.values() for name in names)
        if size > LARGEST_EXPORT:
            message = (
                f"The channels in {self.path} unpack to {size / 2**30:,.1f} GB;"
                f" the most is {LARGEST_EXPORT / 2**30:,.0f} GB."
            )
            raise Refusal("too_large", message, "Export shorter ranges of dates, and import each.")
        return days

    def _messages(self, days: list[str]) -> Iterator[Message]:
        for day in days:
            for post in self._items(day, Post):
                if post.subtype not in _NOT_MESSAGES:
                    yield message_of(post, lambda id: self.names.get(id, id))

    def _items(self, name: str, shape: type[Item]) -> list[Item]:
        """One bad record costs only itself, and is reported."""
        try:
            records = self.members[name].json() if name in self.members else []
            if not isinstance(records, list):
                raise ValueError("it is not a list")
        except ValueError as error:
            self.taken.problems.append((f"{self.path}/{name}", f"Not read: {error}."))
            return []
        items, faults = [], []
        for number, record in enumerate(records, 1):
            try:
                items.append(msgspec.convert(record, shape))
            except msgspec.ValidationError as error:
                faults.append(f"number {number}: {error}")
        if faults:
            cause = f"Unreadable records: {len(faults):,}. The first is {faults[0]}."
            cause += " Those channels' messages are not read." * (shape is _Channel)
            self.taken.problems.append((f"{self.path}/{name}", cause))
        return items
