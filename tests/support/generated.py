"""Files that are derived from the code, and committed."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[2]


def check(path, text):
    if os.environ.get("BACKLORE_TEST_UPDATE"):
        (ROOT / path).write_text(text, encoding="utf-8")
    remedy = f"{path} is out of date. Run the tests with BACKLORE_TEST_UPDATE=1."
    assert (ROOT / path).read_text(encoding="utf-8") == text, remedy
