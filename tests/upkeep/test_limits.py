"""docs/limits.md gives the figures that the code has."""

from importlib import import_module

import pytest

from backlore.config import Config
from support import generated

# A row's `What`, and the constant behind each of its figures.
FIGURES = {
    "A query": ["operations.filters.LONGEST_QUERY"],
    "A search": ["search.find.SECONDS"],
    "A read's work on a backlog": ["indexing.refresh.READ_BUDGET"],
    "Terms of a `ranked` question; messages scored for each": [
        "search.ranked._MOST_TERMS",
        "search.ranked._MOST_MESSAGES",
    ],
    "Memories in a reply; the body of each": [
        "operations.recall._MOST",
        "operations.recall._LONGEST_BODY",
    ],
    "An answer of Codex's app-server": ["connector.app_server.PATIENCE"],
    "A write's wait for the lock": ["archive.lock.PATIENCE"],
    "A purge's wait for readers": ["upkeep.purging.READERS_PATIENCE"],
    "An MCP reply": ["surfaces.mcp.LARGEST_REPLY"],
    "A task list; each text of a task": ["notes.tasks.MOST_TASKS", "notes.tasks.LONGEST_TEXT"],
    "The code": ["operations.query.LONGEST_CODE"],
    "A summary; a body": [
        "operations.scripts.proposing._LONGEST_SUMMARY",
        "operations.scripts.proposing._LONGEST_BODY",
    ],
    "One line": ["terminal.screen._LONGEST_LINE"],
    "`tail`": ["operations.tail._MOST_BYTES"],
    "A pause that a service asks for": ["rooms.client.LONGEST_PAUSE"],
}
ROWS = [
    [cell.strip() for cell in line.split("|")[2:5]]
    for line in (generated.ROOT / "docs/limits.md").read_text().splitlines()[7:]
]


def written(number):
    return f"{number:,.0f}"


@pytest.mark.parametrize("what", FIGURES)
def test_a_fixed_limit(what):
    [limit] = [limit for name, limit, _ in ROWS if name == what]
    places = [each.rpartition(".") for each in FIGURES[what]]
    values = [getattr(import_module(f"backlore.{module}"), name) for module, _, name in places]
    assert [part.split()[0] for part in limit.split(";")] == list(map(written, values))


@pytest.mark.parametrize(("limit", "setting"), [row[1:] for row in ROWS if row[2]])
def test_a_setting_s_default(home, limit, setting):
    table, key = setting.strip("`").split(".")
    settings = import_module(f"backlore.config.{table}").of(Config(str(home.data)))
    assert limit.split()[0] == written(getattr(settings, key))
