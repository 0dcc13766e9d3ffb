"""What a search does about rooms before it reads, and what it then says of them."""

import time
from collections.abc import Callable, Mapping

from msgspec import Struct

from backlore.archive.database import Archive
from backlore.config import Config
from backlore.errors import Refusal
from backlore.rooms import overview
from backlore.rooms.overview import Overview

PAGES, SECONDS = 5, 3.0


class Scope(Struct):
    session: int  # 0 while nothing of the room is archived.
    warnings: list[str]
    about: list[str]


def enter(
    archive: Archive,
    config: Config,
    env: Mapping[str, str],
    name: str,
    refresh: bool,
    show: Callable[[str], None],
) -> Scope:
    """Fetch a named room, or only check access to it. Raises if it may not be shown."""
    deadline = time.monotonic() + SECONDS
    room, outcome = overview.named(name, overview.listed_rooms(archive, config)), None
    if room.configured:
        from backlore.rooms.sync import Wish, sync

        wish = Wish(max_pages=PAGES if refresh else 0, deadline=deadline, show=show)
        outcome = sync(archive, config, room.configured, env, wish)
        if outcome.is_refused:
            raise refused(room.name, outcome.problem)
        room = overview.named(room.session, overview.listed_rooms(archive, config))
    view = overview.overview_of(archive, room)
    if view.access == "refused":
        raise refused(room.name, view.problem)

    warnings = []
    if outcome and outcome.problem:
        warnings.append(
            f"The room {view.room} could not be fetched: {outcome.problem}."
            f" This is from the archive ({overview.last_synced(view)})."
        )
    elif outcome and not outcome.is_current:
        view.problem = None
        if overview.is_stale(view, config):
            warnings.append(f"The room {view.room} is stale ({overview.last_synced(view)}).")
    if view.gaps:
        warnings.append(f"The room {view.room} has {overview.open_gaps(view)}.")
    if view.synced_at and not view.reached_start:
        warnings.append(
            f"Its older history is not archived; `backlore rooms sync {view.room} --backfill`"
            " fetches it."
        )
    return Scope(
        room.held.session if room.held else 0, warnings + view.notices, [overview.extent(view)]
    )


def refused(name: str, cause: str | None) -> Refusal:
    return Refusal(
        "room_refused",
        f"The room {name} is closed to backlore: {cause}.",
        "Check its token and membership. Nothing was deleted: once access is confirmed again,"
        f" as by `backlore rooms sync {name}`, the room is shown.",
    )


def warnings_of_all(
    archive: Archive, config: Config, source: str | None, session: int | None
) -> list[str]:
    """For a search that names no room, and so makes no request."""
    views = [
        overview.overview_of(archive, room)
        for room in overview.listed_rooms(archive, config)
        if room.configured
        and source in (None, room.provider)
        and (session is None or (room.held and room.held.session == session))
    ]
    shown = [view for view in views if view.access != "refused"]
    groups = {
        "Stale rooms": [
            f"{view.room} ({overview.last_synced(view)})"
            for view in shown
            if overview.is_stale(view, config)
        ],
        "Rooms archived only in part": [view.room for view in shown if _is_partial(view)],
        "Rooms left out, as access was refused": [v.room for v in views if v not in shown],
    }
    warnings = [f"{what}: {', '.join(names)}." for what, names in groups.items() if names]
    return [*warnings, "`backlore rooms list` says more."] if warnings else []


def _is_partial(view: Overview) -> bool:
    return bool(view.gaps or (view.synced_at and not view.reached_start))
