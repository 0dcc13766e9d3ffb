"""Open the archive: private, at the current schema, and with errors that say what to do."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import apsw

from backlore.archive import schema
from backlore.archive.lock import PATIENCE, write_lock
from backlore.errors import Error, Refusal
from backlore.text import secret_rules


class Archive:
    def __init__(self, folder: str) -> None:
        self.folder, self.path = folder, os.path.join(folder, "archive.db")
        os.makedirs(folder, 0o700, exist_ok=True)
        if not os.path.exists(self.path):
            # SQLite gives its WAL the mode of this file. Closing a descriptor drops the process's
            # locks on a file, so an existing one is never opened here.
            with suppress(FileExistsError):
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, 0o600))
        self.connection = apsw.Connection(self.path)
        try:
            self.connection.set_busy_timeout(10_000)
            is_current = self._version() == schema.VERSION
            self._tighten()
            self.connection.execute(
                "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY"
            )
            if not is_current:
                self._migrate()
            if self._is_masked_by_older_rules():
                self._mask_again()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.connection.close(force=True)

    def rows(self, sql: str, *values: Any) -> list[Any]:
        return self.connection.execute(sql, values).fetchall()

    def row(self, sql: str, *values: Any) -> Any:
        rows = self.rows(sql, *values)
        return rows[0] if rows else None

    def value(self, sql: str, *values: Any) -> Any:
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def writing(self, patience: float = PATIENCE) -> Iterator[None]:
        """One transaction, under the write lock."""
        with write_lock(self.folder, patience), self._transaction():
            yield

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self.rows("PRAGMA cache_size = -65536; PRAGMA journal_size_limit = 67108864")
        try:
            self.connection.execute("BEGIN IMMEDIATE")
            yield
            self.connection.execute("COMMIT")
        finally:
            if self.connection.in_transaction:
                self.connection.execute("ROLLBACK")

    def size(self) -> int:
        paths = (self.path, f"{self.path}-wal")
        return sum(os.path.getsize(path) for path in paths if os.path.exists(path))

    def _version(self) -> int:
        version, owner, tables = self.row(
            "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)"
            " FROM pragma_user_version, pragma_application_id"
        )
        if version > schema.VERSION:
            raise Refusal(
                "newer_archive",
                f"{self.path} is from a newer backlore: it has schema {version}, and this version"
                f" reads up to {schema.VERSION}.",
                "Upgrade backlore, or set BACKLORE_HOME to another folder. The file is unchanged.",
            )
        if tables and owner != schema.APPLICATION_ID:
            raise Refusal(
                "not_an_archive",
                f"{self.path} is another program's database.",
                "Set BACKLORE_HOME to another folder. The file is unchanged.",
            )
        return int(version)

    def _tighten(self) -> None:
        files = (self.path, f"{self.path}-wal", f"{self.path}-shm")
        for path in (self.folder, *files):
            with suppress(OSError):
                if (mode := os.stat(path).st_mode) & 0o077:
                    os.chmod(path, mode & 0o700)

    def _migrate(self) -> None:
        with write_lock(self.folder, PATIENCE):
            if self._version() == 0:
                self.rows("PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL")
                self.rows("PRAGMA journal_mode = WAL")
            for version in range(self._version(), schema.VERSION):
                with self._transaction():
                    self.rows(schema.migration(version + 1))
                    self.rows(f"PRAGMA application_id = {schema.APPLICATION_ID}")
                    self.rows(f"PRAGMA user_version = {version + 1}")

    def _is_masked_by_older_rules(self) -> bool:
        masked_by = self.value("SELECT value FROM meta WHERE name = 'secret_rules'")
        return bool((masked_by or 0) < secret_rules.VERSION)

    def _mask_again(self) -> None:
        from backlore.archive.events import Events

        with self.writing():
            if self._is_masked_by_older_rules():
                Events(self).mask_again()
                self.rows("REPLACE INTO meta VALUES ('secret_rules', ?)", secret_rules.VERSION)


@contextmanager
def explained(folder: str) -> Iterator[None]:
    """Turn faults of the disk and the database into errors with a remedy."""
    try:
        yield
    except (apsw.CorruptError, apsw.NotADBError) as error:
        remedy = (
            "Restore archive.db from a backup, or move it aside to start anew."
            " Keep it: it may be the only copy of deleted transcripts."
        )
        message = f"The archive in {folder} is damaged ({error})."
        raise Error("damaged_archive", message, remedy) from error
    except (apsw.BusyError, apsw.LockedError) as error:
        message = f"Another program keeps the archive in {folder} locked."
        raise Error("busy", message, "Close that program, then try again.") from error
    except STORAGE_FAULTS as error:
        cause = getattr(error, "strerror", None) or error
        remedy = (
            "Make it a folder that you may write to, on a disk with free space, or set"
            " BACKLORE_HOME to another. Nothing archived was lost."
        )
        raise Error("storage", f"Cannot use {folder}: {cause}.", remedy) from error


STORAGE_FAULTS = (OSError, apsw.FullError, apsw.IOError, apsw.ReadOnlyError, apsw.CantOpenError)
