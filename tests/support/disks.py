"""A disk that fails at a chosen write, be it SQLite's or Python's."""

import contextlib
import errno
import io
import os
import re
import sys
from hashlib import sha1
from unittest import mock

import apsw

FULL, BROKEN = errno.ENOSPC, errno.EIO
_OPEN = io.open


class FailingDisk(apsw.VFS):
    """While it is entered. A `FULL` disk stays full from write `at` on; a `BROKEN` one fails once.

    Syncs, truncations, renames, deletions and new files and folders count as writes.
    """

    def __init__(self, at=None, fault=None):
        self.at, self.fault, self.writes = at, fault, 0
        self.base, self._patches = apsw.vfs_names()[0], contextlib.ExitStack()
        super().__init__("failing", self.base, makedefault=True)

    def __enter__(self):
        patch = self._patches.enter_context
        # SQLite goes on after some failures, such as a checkpoint's, and apsw reports those here.
        patch(mock.patch.object(sys, "unraisablehook", lambda report: None))
        patch(mock.patch("io.open", self._open))
        patch(mock.patch("builtins.open", self._open))
        for name in ("fsync", "rename", "replace", "unlink", "remove", "rmdir", "mkdir", "open"):
            patch(mock.patch.object(os, name, self._guarded(name, getattr(os, name))))
        return self

    def __exit__(self, *failure):
        self._patches.close()
        self.unregister()
        apsw.set_default_vfs(self.base)

    def write(self, by_sqlite=False, frees=False):
        number, self.writes = self.writes, self.writes + 1
        fails = (number >= self.at and not frees) if self.fault == FULL else number == self.at
        if fails and by_sqlite:
            raise (apsw.FullError if self.fault == FULL else apsw.IOError)("the disk failed")
        if fails:
            raise OSError(self.fault, os.strerror(self.fault))

    def xOpen(self, name, flags):
        return _DatabaseFile(self, name, flags)

    def _guarded(self, name, call):
        def guarded(target, *more, **named):
            creates = name == "mkdir" or (name == "open" and more[0] & os.O_CREAT)
            if not os.path.lexists(target) if creates else name != "open":
                self.write(frees=name in ("unlink", "remove", "rmdir"))
            return call(target, *more, **named)

        return guarded

    def _open(self, file, mode="r", *more, **named):
        if mode in ("r", "rb", "rt"):
            return _OPEN(file, mode, *more, **named)
        raw = _PlainFile(file, mode.replace("b", ""), opener=named.get("opener"))
        raw.disk = self
        buffered = io.BufferedRandom(raw) if "+" in mode else io.BufferedWriter(raw)
        return buffered if "b" in mode else io.TextIOWrapper(buffered, "utf-8")


class _PlainFile(io.FileIO):
    def write(self, data):
        self.disk.write()
        return super().write(data)


class _DatabaseFile(apsw.VFSFile):
    def __init__(self, disk, name, flags):
        self.disk = disk
        super().__init__(disk.base, name, flags)

    def xWrite(self, data, offset):
        self.disk.write(by_sqlite=True)
        super().xWrite(data, offset)

    def xSync(self, flags):
        self.disk.write(by_sqlite=True)

    def xTruncate(self, size):
        self.disk.write(by_sqlite=True)
        super().xTruncate(size)


def digest_of(folder):
    """Equal for folders with the same files. A database counts as SQLite would read it."""
    digest = sha1()
    for path in sorted(folder.rglob("*")):
        data = path.read_bytes() if path.is_file() and not path.name.endswith("-shm") else b""
        data = b"" if path.name.endswith("-wal") else data
        if path.suffix == ".db" and (wal := path.with_suffix(".db-wal")).exists():
            data = _with_committed(bytearray(data), wal.read_bytes())
        name = re.sub(rb"set-aside/[^/]*", b"set-aside/", bytes(path))  # Dated, and random.
        digest.update(b"%b %d %b" % (name, len(data), data))
    return digest.digest()


def _with_committed(database, wal):
    page_size, waiting = int.from_bytes(wal[8:12]), []
    for at in range(32, len(wal) - page_size - 23, 24 + page_size):
        if wal[at + 8 : at + 16] != wal[16:24]:
            break  # Its salt is from before the WAL was restarted.
        waiting.append(at)
        if size := int.from_bytes(wal[at + 4 : at + 8]) * page_size:  # It ends a transaction.
            database = database.ljust(size, b"\0")
            for frame in waiting:
                start = (int.from_bytes(wal[frame : frame + 4]) - 1) * page_size
                database[start : start + page_size] = wal[frame + 24 : frame + 24 + page_size]
            database, waiting = database[:size], []
    return database
