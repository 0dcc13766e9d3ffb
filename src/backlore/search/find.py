"""Check candidates in the order asked, until the page is full or time is up."""

import heapq
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from msgspec import Struct

from backlore.archive.reader import OutOfTime, Reader, Row
from backlore.archive.schema import DAY_SHIFT
from backlore.archive.selection import Where
from backlore.search.matchers import Found, Matcher
from backlore.search.plan import QUICK, THOROUGH, plan

SECONDS = 10.0  # After this a search answers with what it has.
_FIRST_SCAN = 1000


class Candidate(NamedTuple):
    row: Row
    pieces: Sequence[int]


class Match(NamedTuple):
    row: Row
    found: list[Found]


class Result(Struct):
    page: list[Match] = []
    total: int = 0
    is_exact: bool = True
    is_late: bool = False
    reached: int | None = None  # The time of the last event checked.


def find(
    reader: Reader,
    where: Where,
    matcher: Matcher,
    recent: bool,
    page: range,
    enough: int | None,
    deadline: float,
) -> Result:
    """Counts hits up to `enough`, and keeps those whose number is in `page`."""
    result = Result()
    try:
        with reader.until(deadline):
            for candidate in candidates(reader, where, matcher, recent):
                match = check(reader, matcher, candidate, deadline)
                result.reached = candidate.row.time
                if match is None:
                    continue
                if result.total in page:
                    result.page.append(match)
                result.total += 1
                if result.total == enough:
                    result.is_exact = False
                    break
    except OutOfTime:
        result.is_exact, result.is_late = False, True
    return result


def check(reader: Reader, matcher: Matcher, candidate: Candidate, deadline: float) -> Match | None:
    if time.monotonic() > deadline:
        raise OutOfTime
    row = candidate.row
    found = matcher.match(reader.text(row), row.kind, candidate.pieces)
    return None if found is None else Match(row, found)


def candidates(reader: Reader, where: Where, matcher: Matcher, recent: bool) -> Iterator[Candidate]:
    if (expressions := _planned(reader, matcher, QUICK)) is None:
        # What is part of very many words is likely to be everywhere, and a short scan finds it.
        scanned = 0
        for day, rows in _days(reader, where, matcher, None, recent):
            yield from _by_event(rows)
            if (scanned := scanned + len(rows)) >= _FIRST_SCAN:
                low, high = day + 1 << DAY_SHIFT, (day << DAY_SHIFT) - 1
                where = where._replace(high=high) if recent else where._replace(low=low)
                break
        else:
            return
        expressions = _planned(reader, matcher, THOROUGH)
    for _, rows in _days(reader, where, matcher, expressions, recent):
        yield from _by_event(rows)


def _planned(reader: Reader, matcher: Matcher, most: int) -> list[bytes] | None:
    expressions: list[bytes] = []
    for strings in matcher.required:
        if (planned := plan(reader, strings, most)) is None:
            return None
        expressions += planned
    return expressions


def _days(
    reader: Reader, where: Where, matcher: Matcher, expressions: list[bytes] | None, recent: bool
) -> Iterator[tuple[int, list[Any]]]:
    """Row ids give the order to within a day, so each day's candidates are sorted here."""
    if expressions is None:
        streams = [reader.candidates(where, None, recent)]
    else:
        streams = [reader.candidates(where, words, recent) for words in expressions]
        for unindexed in reader.unindexed.narrowed(where, matcher.required):
            streams.append(reader.candidates(unindexed, None, recent))
    merged = heapq.merge(*streams, key=itemgetter(2), reverse=recent)
    for day, rows in groupby(merged, lambda fields: fields[2] >> DAY_SHIFT):
        yield day, sorted(rows, reverse=recent)


def _by_event(rows: Iterable[tuple[int, ...]]) -> Iterator[Candidate]:
    for fields, same in groupby(rows, itemgetter(slice(-1))):
        row = Row(*fields)
        if row.pieces == 1:
            yield Candidate(row, (0,))
        else:
            numbers = sorted({each[-1] - row.id for each in same if each[-1] is not None})
            yield Candidate(row, numbers or range(row.pieces))
