"""Check candidates in the order asked, until the page is full or time is up."""

import heapq
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from msgspec import Struct

from backlore.archive.reader import OutOfTime, Reader, Row
from backlore.archive.schema import DAY_SHIFT
from backlore.archive.selection import Where
from backlore.search.matchers import Found, Matcher
from backlore.search.plan import plan

SECONDS = 10.0  # After this a search answers with what it has.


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
    """Row ids give the order to within a day, so each day's candidates are sorted here."""
    expressions: list[bytes | None] = []
    for strings in matcher.required:
        if (planned := plan(reader, strings)) is None:
            expressions = [None]
            break
        expressions += planned
    streams = [reader.candidates(where, words, recent) for words in expressions]
    for unindexed in reader.unindexed.narrowed(where, matcher.required):
        streams.append(reader.candidates(unindexed, None, recent))
    merged = heapq.merge(*streams, key=itemgetter(2), reverse=recent)
    for _, day in groupby(merged, lambda fields: fields[2] >> DAY_SHIFT):
        yield from _by_event(sorted(day, reverse=recent))


def _by_event(rows: Iterable[tuple[int, ...]]) -> Iterator[Candidate]:
    for fields, same in groupby(rows, itemgetter(slice(-1))):
        row = Row(*fields)
        if row.pieces == 1:
            yield Candidate(row, (0,))
        else:
            numbers = sorted({each[-1] - row.id for each in same if each[-1] is not None})
            yield Candidate(row, numbers or range(row.pieces))
