"""Put a backup in the place of what the data folder holds. Nothing there is destroyed."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import apsw

from backlore.archive.database import Archive
from backlore.archive.lock import PATIENCE, is_held, write_lock
from backlore.errors import Refusal
from backlore.indexing import heartbeat
from backlore.notes.database import Notes
from backlore.terminal.log import live_ids
from backlore.upkeep import backups, files

_TABLES = {Archive.FILE: ("events", "tombstones"), Notes.FILE: ("task_lists", "proposals")}
_FOLDERS = ("terminals", "memories")


def checked(path: str, draft: Path) -> backups.Manifest:
    """Unpack into `draft`, and prove that this version can use all of it."""
    manifest = backups.unpack(path, draft)
    for kind in (Archive, Notes):
        if kind.FILE in manifest.files:
            try:
                with closing(kind(str(draft))) as database:
                    damage = files.damage_in(database.connection)
            except (apsw.CorruptError, apsw.NotADBError) as error:
                damage = str(error)
            except Refusal as error:
                message = error.message.replace(str(draft / kind.FILE), f"{kind.FILE} in {path}")
                raise Refusal(error.code, message, "Upgrade backlore, or use another.") from None
            if damage:
                raise backups.damaged(path, f"{kind.FILE}: {damage}")
    return manifest


def check_idle(folder: str) -> None:
    if is_held(folder, heartbeat.LOCK):
        remedy = "Stop `backlore serve` or its service, restore, then start it again."
        raise Refusal("busy", "The daemon is running.", remedy)
    if live := live_ids(folder):
        message = f"terminal:{live[0]} is being recorded."
        raise Refusal("busy", message, "End that recording, then restore.")


def has_data(folder: str) -> bool:
    if any(any(Path(folder, name).glob("*")) for name in _FOLDERS):
        return True
    return any(_has_rows(Path(folder, name), tables) for name, tables in _TABLES.items())


def put_back(folder: str, draft: Path) -> Path | None:
    """Gives where the earlier data went, if there was any."""
    home = Path(folder)
    with write_lock(folder, PATIENCE):
        if aside := files.new_aside(folder, "restore") if has_data(folder) else None:
            for name in _TABLES:
                files.copy_database(home / name, aside)
        # Refusals are added, and first: an old backup must not open a room that has closed since.
        if (draft / "refused").exists():
            shutil.copytree(draft / "refused", home / "refused", dirs_exist_ok=True)
        for name in _FOLDERS:
            if aside and (home / name).exists():
                os.rename(home / name, aside / name)
            if (draft / name).exists():
                shutil.rmtree(home / name, ignore_errors=True)  # Empty, if it is still there.
                os.rename(draft / name, home / name)
        if (draft / backups.CONFIG).exists() and not os.path.lexists(home / backups.CONFIG):
            os.rename(draft / backups.CONFIG, home / backups.CONFIG)
        Notes(str(draft)).close()  # Empty notes, if the backup has none.
        for name in (Notes.FILE, Archive.FILE):
            files.replace_database(home / name, draft / name)
    return aside


def _has_rows(path: Path, tables: tuple[str, ...]) -> bool:
    if not (path.exists() and path.stat().st_size):
        return False
    try:
        with closing(apsw.Connection(str(path))) as connection:
            return any(connection.execute(f"SELECT 1 FROM {t} LIMIT 1").fetchall() for t in tables)
    except (apsw.Error, UnicodeError):
        return True  # What cannot be read may still be worth salvaging.
