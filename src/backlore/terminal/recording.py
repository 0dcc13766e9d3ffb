"""A running session's log. Its troubles never become those of the user's command."""

import os
import time
from collections.abc import Callable

from backlore.terminal import logs_folder
from backlore.terminal.log import Header
from backlore.terminal.log_writer import LogWriter


def now() -> int:
    return time.time_ns() // 1_000_000


class Recording:
    def __init__(
        self, home: str, header: Header, most_bytes: int, warn: Callable[[str], None]
    ) -> None:
        self.id, self.total_bytes = os.urandom(6).hex(), 0
        self._folder, self._warn = logs_folder(home), warn
        self._log: LogWriter | None = None
        try:
            self._log = LogWriter(os.path.join(self._folder, self.id), header, most_bytes)
        except OSError as error:
            self._give_up(error)

    def write(self, data: bytes) -> None:
        self.total_bytes += len(data)
        self._try(lambda log: log.write(now(), data))

    def resize(self, columns: int, rows: int) -> None:
        self._try(lambda log: log.resize(now(), columns, rows))

    def finish(self, exit_code: int | None) -> None:
        self._try(lambda log: log.finish(now(), exit_code))

    def let_go(self) -> None:
        """In a forked process, which must not keep the session alive."""
        if self._log:
            self._log.close()

    def _try(self, step: Callable[[LogWriter], None]) -> None:
        try:
            if self._log:
                step(self._log)
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        self.let_go()
        self._log = None
        self._warn(
            f"Cannot write the log in {self._folder}: {error.strerror}. The command goes on"
            " unrecorded. Free some space there, or set BACKLORE_HOME to another folder."
        )
