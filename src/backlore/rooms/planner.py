"""Which page to fetch next, and what a page changes. Pure: no clock, network or database.

A stream is whole from its start to its `head`, but for its `holes`. Each page moves the head or one
end of a hole, in the transaction that stores the page, so a stop at any point forgets nothing.
"""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from backlore.rooms.pages import Mark, Page, Span


class Stream(Struct, frozen=True, omit_defaults=True):
    head: Mark | None = None
    # A hole with both ends is a gap. One that is open towards the start is history to backfill.
    holes: tuple[Span, ...] = ()
    rechecked: int = 0  # When the last finished pass over it began.
    recheck: Span | None = None  # What is left of the current pass.
    recheck_began: int = 0


class Step(NamedTuple):
    purpose: Literal["newest", "hole", "recheck"]
    stream: str
    span: Span


class Run(Struct, kw_only=True):
    """What one sync may do, and has done so far."""

    began: int
    budget: int
    timeline: str
    listings: tuple[str, ...] = ()  # Streams that only tell of threads.
    backfill: bool = False
    is_healing_turn: bool = False  # Whose turn it is, under a budget of one.
    is_recheck_due: bool = False
    rechecks: int = 0  # The most pages for reading archived messages again.
    done: list[Step] = []
    set_aside: set[Step] = set()  # Refused or withheld: left for another run.

    def is_newest_end(self, step: Step) -> bool:
        return step.purpose == "newest" and step.stream == self.timeline


def plan(streams: Mapping[str, Stream], run: Run) -> Step | None:
    left = run.budget - len(run.done)
    if left <= 0:
        return None
    if not run.done and not (run.budget == 1 and run.is_healing_turn):
        return _newest(streams, run.timeline)
    gaps = [step for step in _holes(streams, run) if step.span.until]
    if gaps:
        # The last page goes to the oldest gap, or a busy room would never get round to it.
        return gaps[-1] if left == 1 else gaps[0]
    chore = next((step for step in _chores(streams, run) if step not in run.set_aside), None)
    return chore or (None if run.done else _newest(streams, run.timeline))


def changed_by(
    streams: Mapping[str, Stream], step: Step, page: Page, now: int
) -> dict[str, Stream]:
    """The streams that a page touches, once it is stored. None of them if its step is outdated."""
    stream = _advanced(streams.get(step.stream, Stream()), step, page, now)
    if stream is None:
        return {}
    return {step.stream: stream} | {
        name: _with_replies(streams.get(name, Stream()), whole, now)
        for name, whole in page.threads.items()
        if name != step.stream
    }


def _advanced(stream: Stream, step: Step, page: Page, now: int) -> Stream | None:
    new = tuple(span for span in (page.rest, page.stuck) if span and span not in stream.holes)
    if step.purpose == "newest":
        if stream.head != step.span.until:
            return None
        rechecked = stream.rechecked or now
        return replace(stream, head=page.top, holes=stream.holes + new, rechecked=rechecked)
    if step.purpose == "hole":
        if step.span not in stream.holes:
            return None
        others = tuple(hole for hole in stream.holes if hole != step.span or hole == page.rest)
        return replace(stream, holes=others + new)
    began = stream.recheck_began if stream.recheck else now
    if page.rest and not page.is_withheld:
        return replace(stream, recheck=page.rest, recheck_began=began)
    return replace(stream, recheck=None, recheck_began=0, rechecked=began)


def _with_replies(thread: Stream, whole: Span, now: int) -> Stream:
    """Replies that a page only tells of are a gap in their thread."""
    assert whole.before is not None
    if thread.head and int(thread.head.at) >= int(whole.before.at):
        return thread
    holes = (*thread.holes, Span(whole.before, thread.head or whole.until))
    return replace(thread, head=whole.before, holes=holes, rechecked=thread.rechecked or now)


def _newest(streams: Mapping[str, Stream], name: str) -> Step:
    return Step("newest", name, Span(None, streams.get(name, Stream()).head))


def _holes(streams: Mapping[str, Stream], run: Run) -> list[Step]:
    """The timeline's before those of threads, and newest first."""
    steps = [
        step
        for name, stream in streams.items()
        for hole in stream.holes
        if not hole.is_stuck and (step := Step("hole", name, hole)) not in run.set_aside
    ]
    return sorted(steps, key=lambda s: (s.stream != run.timeline, -_time(s.span.before)))


def _time(mark: Mark | None) -> int:
    return (mark and mark.time) or 0


def _chores(streams: Mapping[str, Stream], run: Run) -> Iterator[Step]:
    for name in run.listings:
        is_due = name not in streams or run.is_recheck_due
        if is_due and not any(step[:2] == ("newest", name) for step in run.done):
            yield _newest(streams, name)
    if run.backfill:
        yield from _holes(streams, run)
    count = sum(step.purpose == "recheck" for step in run.done)
    if count < run.rechecks:
        due = [
            name
            for name, stream in streams.items()
            if stream.head and stream.rechecked < run.began and name not in run.listings
        ]
        # Every other page is the timeline's: only there do new replies to old threads show.
        due.sort(key=lambda name: ((name == run.timeline) == count % 2, streams[name].rechecked))
        for name in due:
            stream = streams[name]
            floor = next((hole.before for hole in stream.holes if hole.until is None), None)
            yield Step("recheck", name, stream.recheck or Span(stream.head, floor))
