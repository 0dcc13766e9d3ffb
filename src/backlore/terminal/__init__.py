"""Terminals: record them, keep their logs, and read those as a person read the screen."""

import os

SOURCE = "terminal"


def logs_folder(home: str) -> str:
    return os.path.join(home, "terminals")
