"""Counts over time and by tool, masked like all that leaves the archive."""

from collections import Counter
from datetime import date
from typing import Any

from msgspec import Struct

from backlore.archive.database import Archive
from backlore.archive.entries import CODES
from backlore.archive.reader import Reader
from backlore.archive.selection import Where

_QUARTER_HOUR = 900_000  # Every time zone's days begin on one.


class Day(Struct):
    day: date  # A local one.
    source: str
    events: int


class Tool(Struct):
    tool: str
    results: int
    failures: int


def activity(archive: Archive, where: Where) -> list[Day]:
    sql = f"""SELECT quarter, source, sum(count) FROM (
        SELECT time / {_QUARTER_HOUR} AS quarter, session, count(*) AS count FROM events e
        WHERE e.id >= {where.low:d} AND time > 0 AND {where.sql} GROUP BY 1, 2
    ) JOIN sessions s ON s.id = session GROUP BY 1, 2"""
    counts: Counter[tuple[date, str]] = Counter()
    for quarter, source, count in archive.connection.execute(sql, where.values):
        # A wrong clock may give a time in the last hours of 9999, which some zones cannot tell.
        seconds = min(quarter * _QUARTER_HOUR / 1000, 2.5e11)
        counts[date.fromtimestamp(seconds), source] += count
    return [Day(*key, count) for key, count in sorted(counts.items())]


def failing_tools(archive: Archive, reader: Reader, where: Where, most: int) -> list[Tool]:
    sql = f"""SELECT tool, count(*), sum(error) FROM events e
        WHERE e.id >= {where.low:d} AND kind = {CODES["tool_result"]} AND tool NOTNULL
        AND {where.sql} GROUP BY 1 HAVING sum(error) ORDER BY 3 DESC, 1 LIMIT {most:d}"""
    rows: list[Any] = archive.connection.execute(sql, where.values).fetchall()
    return [Tool(reader.safe(tool), results, failures) for tool, results, failures in rows]


def finished_inputs(archive: Archive) -> int:
    return int(archive.value("SELECT count(*) FROM inputs WHERE finished"))
