"""The operating-system lock that decides who writes. It dies with its process."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from backlore.errors import Error

PATIENCE = 60.0  # Seconds that an explicit write waits.

if sys.platform == "win32":
    import msvcrt

    def _take(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _take(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


class Busy(Error):
    def __init__(self) -> None:
        message = "Another backlore process keeps the archive locked."
        super().__init__("busy", message, "Wait for it to end, then try again.")


@contextmanager
def write_lock(folder: str, patience: float) -> Iterator[None]:
    descriptor = os.open(os.path.join(folder, "write.lock"), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + patience
        while True:
            try:
                _take(descriptor)
                break
            except (BlockingIOError, PermissionError):
                if time.monotonic() >= deadline:
                    raise Busy() from None
                time.sleep(0.002)
        yield
    finally:
        os.close(descriptor)
