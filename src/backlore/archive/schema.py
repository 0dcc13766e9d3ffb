"""The archive's tables are made by migrations: the SQL files in `migrations/N/`, in order of name.

`PRAGMA user_version` counts the migrations applied. After a release, add one; never edit one.
"""

import os

APPLICATION_ID = 0x424B4C52  # "BKLR"
VERSION = 1

# An event's row id is its hour, shifted, plus a sequence number. Both the table and the word index
# are then in order of time to within an hour, so "newest first" stops after one page.
HOUR, HOUR_SHIFT = 3_600_000, 24


def first_row(time: int) -> int:
    """The lowest row id in the hour of `time`."""
    return time // HOUR << HOUR_SHIFT


def migration(number: int) -> str:
    from pathlib import Path

    files = sorted(Path(os.path.dirname(__file__), "migrations", str(number)).glob("*.sql"))
    return "\n".join(file.read_text(encoding="utf-8") for file in files)
