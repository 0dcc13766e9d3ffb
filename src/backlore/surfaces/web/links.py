"""Single-use links. They go through the data folder, as any `serve` may make one for the daemon."""

import hashlib
import os
import secrets
import time
from contextlib import suppress

MINUTES = 15
_FOLDER = "links"


def make(home: str, url: str) -> str:
    folder, code = os.path.join(home, _FOLDER), secrets.token_hex(16)
    os.makedirs(folder, 0o700, exist_ok=True)
    for name in os.listdir(folder):
        with suppress(OSError):
            if not _is_fresh(path := os.path.join(folder, name)):
                os.remove(path)
    os.close(os.open(_path(home, code), os.O_CREAT | os.O_WRONLY, 0o600))
    return f"{url}/?once={code}"


def redeem(home: str, code: str) -> bool:
    """Of two requests that race, only one removes the file."""
    try:
        is_fresh = _is_fresh(path := _path(home, code))
        os.remove(path)
    except OSError:
        return False
    return is_fresh


def _path(home: str, code: str) -> str:
    """Only a hash is kept, so reading the folder gives no link."""
    return os.path.join(home, _FOLDER, hashlib.sha256(code.encode(errors="replace")).hexdigest())


def _is_fresh(path: str) -> bool:
    return time.time() - os.path.getmtime(path) < MINUTES * 60
