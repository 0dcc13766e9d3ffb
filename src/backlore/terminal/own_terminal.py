"""The terminal that the recorder was started on, if any."""

import os
import termios
import tty
from contextlib import suppress
from typing import Any

_ROWS, _COLUMNS = 24, 80


class OwnTerminal:
    def __init__(self) -> None:
        self.has_keyboard, self.has_screen = os.isatty(0), os.isatty(1)
        self._before: list[Any] | None = None

    @property
    def is_raw(self) -> bool:
        return self._before is not None

    def imitate(self, terminal: int) -> None:
        """Give a new pseudo-terminal our settings."""
        mode = termios.tcgetattr(0 if self._is_ours() else terminal)
        if not self.has_screen:
            mode[tty.OFLAG] &= ~termios.OPOST  # A file or a pipe gets the bytes as they were.
        if not self.has_keyboard:
            mode[tty.LFLAG] &= ~termios.ECHO
        termios.tcsetattr(terminal, termios.TCSANOW, mode)

    def size(self) -> tuple[int, int]:
        """Rows and columns."""
        for descriptor in (1, 0, 2):
            with suppress(termios.error):
                if all(size := termios.tcgetwinsize(descriptor)):
                    return size
        return _ROWS, _COLUMNS

    def make_raw(self) -> None:
        """Unless we are a background job, which must leave the keyboard alone."""
        if self._is_ours():
            with suppress(termios.error):
                self._before = self._before or termios.tcgetattr(0)
                tty.setraw(0, termios.TCSANOW)  # What was typed ahead is kept.
                if not self.has_screen:
                    mode = termios.tcgetattr(0)
                    mode[tty.OFLAG] = self._before[tty.OFLAG]  # For what our output is piped to.
                    termios.tcsetattr(0, termios.TCSANOW, mode)

    def restore(self) -> None:
        if self._before and self._is_ours():
            with suppress(termios.error):
                termios.tcsetattr(0, termios.TCSADRAIN, self._before)
        self._before = None

    def _is_ours(self) -> bool:
        try:
            return self.has_keyboard and os.tcgetpgrp(0) == os.getpgrp()
        except OSError:
            return os.isatty(0)  # A terminal without job control, unless it has hung up.
