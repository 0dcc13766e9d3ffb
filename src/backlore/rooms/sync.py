"""One sync for every provider: ask the planner, fetch the page, store it with what it changes."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress

from msgspec import Struct

from backlore.archive import room_access
from backlore.archive.database import STORAGE_FAULTS, Archive
from backlore.archive.lock import PATIENCE, Busy
from backlore.archive.room_access import Held
from backlore.config.rooms import Room
from backlore.rooms import planner, store
from backlore.rooms.client import Client, OutOfTime, token_of
from backlore.rooms.faults import BadToken, Fault, IgnoredPaging, Refused
from backlore.rooms.messages import Messages
from backlore.rooms.pages import Page
from backlore.rooms.planner import Run, Step, Stream
from backlore.rooms.providers import BY_NAME

RECHECK_PAGES = 10  # Each time that a recheck is due.
_HURRIED_PATIENCE = 0.5
_UNWRITABLE: tuple[type[Exception], ...] = (Busy, *STORAGE_FAULTS)
_SHORTEST_TOKEN = 12  # A shorter one would be masked inside ordinary words.


class Wish(Struct, kw_only=True):
    max_pages: int  # With 0, access is only checked.
    backfill: bool = False
    recheck: bool = False
    recheck_seconds: float | None = None  # With None, no recheck is ever due.
    deadline: float | None = None
    show: Callable[[str], None] = lambda line: None


class Outcome(Struct):
    added: int = 0
    pages: int = 0
    is_current: bool = False  # The newest end was fetched.
    is_refused: bool = False
    problem: str | None = None


def sync(archive: Archive, room: Room, env: Mapping[str, str], wish: Wish) -> Outcome:
    """A fault of the service ends the run and is in the outcome; what was fetched is kept."""
    job = _Sync(archive, room, token_of(room, env), wish)
    with closing(job.client):
        try:
            job.run()
        except Refused as refusal:
            job.outcome.is_refused, job.outcome.problem = True, str(refusal)
            try:
                room_access.refuse(archive.folder, room, str(refusal))
            except OSError as error:
                job.outcome.problem = f"{refusal}, which cannot be recorded ({error.strerror})"
        except Fault as fault:
            if not (isinstance(fault, OutOfTime) and job.outcome.is_current):
                job.outcome.problem = str(fault)
        except _UNWRITABLE as fault:
            if wish.deadline is None:
                raise
            is_busy = isinstance(fault, Busy)
            job.outcome.problem = f"the archive {'is busy' if is_busy else 'cannot be written'}"
            return job.outcome
        finally:
            wish.show("")
    # The room's messages and holes are safe already; this is only how the run ended.
    with suppress(*_UNWRITABLE):
        job.finish()
    return job.outcome


class _Sync:
    def __init__(self, archive: Archive, room: Room, token: str, wish: Wish) -> None:
        self.archive, self.room, self.token, self.wish = archive, room, token, wish
        self.outcome, self.now = Outcome(), time.time_ns() // 10**6
        self.patience = PATIENCE if wish.deadline is None else _HURRIED_PATIENCE
        self.held = room_access.held_as(room, room_access.held_rooms(archive))
        self.state = store.state_of(archive, self.held.session) if self.held else store.State()
        self.saved_names = store.names_of(archive, self.held.session) if self.held else {}
        kind = BY_NAME[room.provider]
        self.client = Client(
            room.url, kind.headers(token), kind.classify, wish.deadline, self._show_pause
        )
        self.client.not_before = self.state.not_before
        names = {} if wish.recheck else dict(self.saved_names)
        self.provider = kind(room.remote, self.client, self.state.facts, names)
        self.streams: dict[str, Stream] = {}

    def run(self) -> None:
        folder, provider, asked_at = self.archive.folder, self.provider, time.time_ns()
        was_refused = bool(room_access.refusal(folder, self.room.provider, self.room.remote))
        if was_refused or self._is_recheck_due() or not provider.facts:
            provider.facts = provider.describe()
        if not self.wish.max_pages:
            provider.probe()
            room_access.confirm(folder, self.room, asked_at)
            return
        provider.check()
        self.streams = store.streams_of(self.archive, self.held.session) if self.held else {}
        run = self._begin(was_refused)
        while step := planner.plan(self.streams, run):
            page = self._fetch(step, run)
            run.done.append(step)
            self.outcome.pages += 1
            if page is None:
                continue
            if was_refused and step.stream == run.timeline:
                room_access.confirm(folder, self.room, asked_at)
                was_refused = False
            self._store(step, page, run)
            self._show_progress(page)

    def finish(self) -> None:
        is_paused = self.client.not_before > max(time.time(), self.state.not_before)
        if self.wish.max_pages or self.outcome.problem or is_paused:
            with self.archive.writing(0.1 if self.wish.deadline else self.patience):
                self._save(self._attached(), self.outcome.problem)

    def _is_recheck_due(self) -> bool:
        every, last = self.wish.recheck_seconds, self.state.rechecked_at
        is_time = every is not None and not 0 <= self.now - last < every * 1000
        return self.wish.recheck or is_time

    def _begin(self, was_refused: bool) -> Run:
        provider, wish, is_due = self.provider, self.wish, self._is_recheck_due()
        rechecks = RECHECK_PAGES if is_due and provider.changes_in_place else 0
        return Run(
            began=self.now,
            budget=wish.max_pages,
            timeline=provider.timeline,
            listings=provider.listings,
            # A first sync never meets the archive, so it goes as far as its budget.
            backfill=wish.backfill or provider.timeline not in self.streams,
            is_healing_turn=self.state.is_healing_turn and not was_refused,
            is_recheck_due=is_due,
            rechecks=wish.max_pages if wish.recheck else rechecks,
        )

    def _fetch(self, step: Step, run: Run) -> Page | None:
        """None if one thread is refused while the room is not. Its gap stays open."""
        if step in run.done:
            raise IgnoredPaging
        try:
            page = self.provider.fetch(step.stream, step.span)
        except Refused as refusal:
            if step.stream == run.timeline or isinstance(refusal, BadToken):
                raise
            self.provider.probe()
            self.provider.notices["threads"] = f"Some threads cannot be read: {refusal}."
            run.set_aside.add(step)
            return None
        if page.is_withheld and page.rest:
            run.set_aside.add(Step("hole", step.stream, page.rest))
        self.provider.notices |= page.notices
        if len(self.token) >= _SHORTEST_TOKEN:
            for message in page.messages:
                message.text = message.text.replace(self.token, "[redacted: room_token]")
        return page

    def _store(self, step: Step, page: Page, run: Run) -> None:
        archive, state = self.archive, self.state
        # A page and the holes that it leaves commit together. Were the page first, a crash between
        # the two would leave a hole that no later run could see.
        with archive.writing(self.patience):
            held = self._attached()
            current = store.stream_of(archive, held.session, step.stream)
            stream = planner.advanced(current, step, page, self.now)
            if stream is None:
                self.streams = store.streams_of(archive, held.session)
                self.outcome.is_current |= step[:2] == ("newest", run.timeline)
                return
            changed = {step.stream: stream}
            for name, whole in page.threads.items():
                thread = store.stream_of(archive, held.session, name)
                self.streams[name] = grown = planner.with_replies(thread, whole, self.now)
                if grown != thread:
                    changed[name] = grown
            for name, each in changed.items():
                store.save_stream(archive, held.session, name, each)
            messages = Messages(archive, held)
            added = messages.store(page.messages, is_fetched=True)
            messages.hide(page.deleted)
            if page.covers:
                messages.hide_absent(step.stream, page.covers, page.present)

            is_newest = step[:2] == ("newest", run.timeline)
            if is_newest:
                state.synced_at = self.now
            # A run that had no page to spare for the recheck leaves it due.
            is_recheck = step.purpose == "recheck" or (step.purpose == "newest" and not is_newest)
            if not state.rechecked_at or (run.is_recheck_due and (is_recheck or not run.rechecks)):
                state.rechecked_at = self.now
            state.is_healing_turn = is_newest
            state.streams = list({run.timeline: 0} | dict.fromkeys(run.listings))
            self._save(held, None)
        self.streams |= changed
        self.outcome.added += added
        self.outcome.is_current |= is_newest

    def _attached(self) -> Held:
        """Looked up inside each transaction, as another process may rename or purge the room."""
        held = room_access.held_as(self.room, room_access.held_rooms(self.archive))
        if held is None or not store.is_attached(self.room, held):
            held = store.attach(self.archive, self.room)
        return held

    def _save(self, held: Held, problem: str | None) -> None:
        state, provider = self.state, self.provider
        stored = store.state_of(self.archive, held.session)
        state.synced_at = max(state.synced_at or 0, stored.synced_at or 0) or None
        state.streams = state.streams or stored.streams
        state.problem, state.facts = problem, provider.facts
        state.not_before = max(self.client.not_before, stored.not_before)
        is_anew = self.wish.recheck and self.outcome.pages
        state.notices = ({} if is_anew else stored.notices) | provider.notices
        store.save_state(self.archive, held.session, state)
        store.save_names(
            self.archive, held.session, dict(provider.names.items() - self.saved_names.items())
        )
        self.saved_names = dict(provider.names)

    def _show_progress(self, page: Page) -> None:
        done = f"page {self.outcome.pages:,} of at most {self.wish.max_pages:,}"
        oldest = min((message.time for message in page.messages), default=None)
        day = time.strftime(", at %Y-%m-%d", time.gmtime(oldest // 1000)) if oldest else ""
        self.wish.show(f"Syncing {self.room.name}: {done}, {self.outcome.added:,} new{day}")

    def _show_pause(self, seconds: float) -> None:
        self.wish.show(f"Syncing {self.room.name}: waiting {seconds:.0f} s, as the service asks")
