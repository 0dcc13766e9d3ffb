"""Write a terminal's log. Whatever `write` was given is readable when it returns."""

import os
import sys
import time
from contextlib import suppress
from typing import BinaryIO

import msgspec

from backlore.terminal.log import FRAME, HEADER, OUTPUT, RECORD, RESIZE, SIZE, Header, frame_path
from backlore.text.compression import zstd

_LONGEST_RECORD = 64 << 10
_FAST, _TIGHT = 3, 9  # Levels of compression.
_FEW_WRITES = 32


class LogWriter:
    def __init__(self, path: str, header: Header, most_bytes: int, at_once: bool = True) -> None:
        """Past `most_bytes` of output (0: no cap), the middle goes.

        Unless `at_once`, a frame is written only when it is full.
        """
        self.path, self.header, self._at_once = path, header, at_once
        self.written, self._time, self._size = 0, 0, (0, 0)
        self._kept = max(1, most_bytes // FRAME // 2) if most_bytes else 0  # Frames at each end.
        self._records: list[bytes] = []
        self._file: BinaryIO | None = None
        self._lock: int | None = None
        self._compressor, self._begun = zstd.ZstdCompressor(_FAST), time.monotonic()
        parent = os.path.dirname(path)
        for folder in (os.path.dirname(parent), parent, path):
            os.makedirs(folder, 0o700, exist_ok=True)
        if sys.platform != "win32":
            import fcntl

            self._lock = os.open(path, os.O_RDONLY)
            fcntl.flock(self._lock, fcntl.LOCK_EX)
        self._save_header()  # Readers ignore the folder until now, so none sees it unlocked.

    def write(self, when: int, data: bytes) -> None:
        for start in range(0, len(data), _LONGEST_RECORD):
            part = data[start : start + _LONGEST_RECORD]
            room = (self.header.last_frame + 1) * FRAME - self.written
            if len(part) > room:
                self._add(OUTPUT, when, part[:room])
                self._next_frame()
                self._add(OUTPUT, when, part[room:])
            else:
                self._add(OUTPUT, when, part)
            self.written += len(part)

    def resize(self, when: int, columns: int, rows: int) -> None:
        if (size := (min(columns, 0xFFFF), min(rows, 0xFFFF))) != self._size:
            self._size = size
            self._add(RESIZE, when, SIZE.pack(*size))

    def finish(self, when: int, exit_code: int | None) -> None:
        try:
            self._seal()
            self.header.ended, self.header.exit_code = max(when, self._time), exit_code
            self._save_header()
        finally:
            self.close()

    def close(self) -> None:
        """From here on the session counts as ended."""
        if self._file:
            with suppress(OSError):
                self._file.close()
        if self._lock is not None:
            os.close(self._lock)
        self._file = self._lock = None

    def _add(self, kind: bytes, when: int, data: bytes) -> None:
        if not data:
            return
        self._time = max(self._time, when)  # Clocks get set back.
        self._records.append(RECORD.pack(kind, self._time, len(data)) + data)
        if self._at_once:
            self._file = self._file or _create(frame_path(self.path, self.header.last_frame))
            block = self._compressor.compress(self._records[-1], zstd.ZstdCompressor.FLUSH_BLOCK)
            self._file.write(block)
            self._file.flush()

    def _seal(self) -> None:
        if self._file:
            self._file.write(self._compressor.flush())
            self._file.close()
            self._file = None
        # Many small blocks pack badly. Packing hard is for when it holds up no flood of output.
        if not self._at_once or len(self._records) > _FEW_WRITES:
            is_slow = time.monotonic() - self._begun > 0.25
            packed = zstd.compress(b"".join(self._records), _TIGHT if is_slow else _FAST)
            _replace(frame_path(self.path, self.header.last_frame), packed)
        self._records, self._begun = [], time.monotonic()

    def _next_frame(self) -> None:
        self._seal()
        header = self.header
        header.last_frame += 1
        surplus = header.last_frame - self._kept - 1
        is_over = 0 < self._kept <= surplus
        if is_over:
            header.dropped = (self._kept, surplus + 1)
        self._save_header()
        if is_over:
            os.unlink(frame_path(self.path, surplus))
        self._add(RESIZE, self._time, SIZE.pack(*self._size))  # Each frame stands alone.

    def _save_header(self) -> None:
        _replace(os.path.join(self.path, HEADER), msgspec.json.encode(self.header))


def _create(path: str) -> BinaryIO:
    return open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600))


def _replace(path: str, content: bytes) -> None:
    draft = os.path.join(os.path.dirname(path), "draft")
    with _create(draft) as file:
        file.write(content)
    os.replace(draft, path)
