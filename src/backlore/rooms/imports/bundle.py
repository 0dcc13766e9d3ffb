"""A zip or a folder, read in place: nothing is unpacked to disk, so no name can lead anywhere."""

import io
import os
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from backlore.rooms.decoding import decoded
from backlore.text.clean import decode

LARGEST_FILE = 256 << 20
_UTF8_NAME = 0x800
_DAMAGE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


class Member(NamedTuple):
    size: int
    open: Callable[[], IO[bytes]]

    def json(self) -> Any:
        """Raises ValueError with the cause."""
        if self.size > LARGEST_FILE:
            raise ValueError(f"it is larger than {LARGEST_FILE >> 20} MB")
        try:
            with self.open() as file:
                data = file.read(self.size)
        except _DAMAGE as error:
            cause = getattr(error, "strerror", None) or "it is damaged or locked"
            raise ValueError(cause) from None
        try:
            return decoded(decode(data))
        except ValueError:
            raise ValueError("it is not valid JSON") from None


@contextmanager
def members_of(path: str, landmark: str) -> Iterator[dict[str, Member]]:
    """The files beside `landmark` and below it, by name. Empty if there is no such file."""
    if os.path.isfile(os.path.join(path, landmark)):
        root = Path(path).resolve()
        yield {
            _composed(file.relative_to(root).as_posix()): Member(
                file.stat().st_size, partial(io.FileIO, file)
            )
            for file in (*root.glob("*.json"), *root.glob("*/*.json"))
            if file.is_file() and file.resolve().is_relative_to(root)
        }
    elif os.path.isfile(path) and _begins_as_zip(path):
        with zipfile.ZipFile(path) as zipped:
            members = {
                _name(info): Member(info.file_size, partial(zipped.open, info))
                for info in zipped.infolist()
            }
            # An export that was unpacked and zipped again has a folder round it.
            marks = [name for name in members if name.rpartition("/")[2] == landmark]
            top = min(marks, key=len).removesuffix(landmark) if marks else "\0"
            yield {n.removeprefix(top): m for n, m in members.items() if n.startswith(top)}
    else:
        yield {}


def _begins_as_zip(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(4) == b"PK\3\4"


def _name(info: zipfile.ZipInfo) -> str:
    name = info.filename
    if not info.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):  # Names are often UTF-8 without saying so.
            name = name.encode("cp437").decode()
    return _composed(name.replace("\\", "/"))


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)
