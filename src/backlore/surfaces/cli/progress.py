"""One line on a terminal that shows a build going on."""

import os
import sys
import time

_DELAY, _INTERVAL, _BAR = 0.3, 0.1, 20


class Progress:
    def __init__(self, answers_on_interrupt: bool) -> None:
        self.advice = "  Ctrl-C answers from what is indexed" if answers_on_interrupt else ""
        self.began = time.monotonic()
        self.due, self.is_shown = self.began + _DELAY, False

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        if total and now >= self.due:
            bar = ("━" * (_BAR * done // total)).ljust(_BAR, "╌")
            left = (now - self.began) * (total - done) / max(1, done)
            sizes = f"{done / 1e6:,.0f}/{total / 1e6:,.0f} MB"
            self._write(f"Indexing {bar} {sizes}, {left:.0f} s left{self.advice}")
            self.due, self.is_shown = now + _INTERVAL, True
        elif not total and self.is_shown:
            self._write("")

    def _write(self, line: str) -> None:
        width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        print(f"\r\x1b[K{line[: width - 1]}", end="", file=sys.stderr, flush=True)
