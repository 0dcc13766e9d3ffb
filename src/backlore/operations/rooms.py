"""`rooms sync`, `rooms list` and `rooms search`."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict

from backlore.archive.database import Archive
from backlore.config import Config, polling
from backlore.errors import Refusal, bad_request
from backlore.operations.context import Context
from backlore.operations.filters import Offset, Order
from backlore.operations.registry import PEOPLE, SCRIPTS, Nothing, operation
from backlore.operations.search import Hits, Search, search
from backlore.rooms import overview, scope
from backlore.rooms.overview import Listed, Overview

_NO_ROOMS = "No room is configured. Add one under [[rooms]] in config.toml."
_LISTED_GAPS = 10  # A first sync may leave thousands of threads open.


class RoomsSync(Struct, kw_only=True):
    room: Annotated[str | None, Meta(description="Default: all.")] = None
    backfill: Annotated[bool, Meta(description="Walk to the room's start.")] = False
    max_pages: Annotated[int, Meta(ge=1, le=2000, description="For each room, 1 to 2000.")] = 50
    recheck: Annotated[bool, Meta(description="Look for edits and old threads now.")] = False


class Synced(Overview, kw_only=True):
    added: int
    pages: int


class SyncedRooms(Struct):
    rooms: list[Synced]
    hint: str | None

    def exit_status(self) -> int:
        if any(room.access in ("refused", "no_token") for room in self.rooms):
            return 2
        return int(any(room.problem for room in self.rooms))


@operation(positional="room", writes=True, example="rooms sync dev --backfill --max-pages 500")
def rooms_sync(context: Context, request: RoomsSync) -> SyncedRooms:
    """Fetch team rooms' new messages, and heal gaps."""
    with context.opened() as (archive, config):
        rooms = overview.listed_rooms(archive, config)
        if request.room is None:
            rooms = [room for room in rooms if room.configured]
        else:
            rooms = [overview.named(request.room, rooms)]
        synced = [_synced(context, archive, config, room, request) for room in rooms]
    return SyncedRooms(synced, _next_step(synced, request) if synced else _NO_ROOMS)


def _synced(
    context: Context, archive: Archive, config: Config, room: Listed, request: RoomsSync
) -> Synced:
    """When all rooms are synced, one's refusal does not keep the others from it."""
    from backlore.rooms.sync import Outcome, Wish, sync

    if room.configured is None:
        message = f"The room {room.name} was only imported, so it is never fetched."
        raise bad_request(message, "To fetch it, add it under [[rooms]] in config.toml.")
    wish = Wish(
        max_pages=request.max_pages,
        backfill=request.backfill,
        recheck=request.recheck,
        recheck_seconds=polling.of(config).recheck_seconds,
        show=context.show,
    )
    lacks_token = False
    try:
        outcome = sync(archive, config, room.configured, context.env, wish)
    except Refusal as refusal:
        if request.room is not None or refusal.code != "no_token":
            raise
        outcome, lacks_token = Outcome(problem=refusal.message.removesuffix(".")), True
    if outcome.is_refused and request.room is not None:
        raise scope.refused(room.name, outcome.problem)
    room = overview.named(room.session, overview.listed_rooms(archive, config))
    view = overview.overview_of(archive, room)
    view.problem, view.open_gaps = outcome.problem or view.problem, view.open_gaps[:_LISTED_GAPS]
    if lacks_token and view.access != "refused":
        view.access = "no_token"
    return Synced(**asdict(view), added=outcome.added, pages=outcome.pages)


def _next_step(rooms: list[Synced], request: RoomsSync) -> str | None:
    fine = [room for room in rooms if not room.problem]
    if any(room.pages == request.max_pages and room.gaps for room in fine):
        return "The budget of pages ran out with gaps open. Sync again to heal them."
    if any(
        not room.reached_start and (room.pages == request.max_pages or not request.backfill)
        for room in fine
    ):
        return "Older history is not archived yet. `backlore rooms sync --backfill` goes on."
    return None


class RoomList(Struct):
    rooms: list[Overview]
    hint: str | None


@operation(callers=SCRIPTS, example="rooms list")
def rooms_list(context: Context, request: Nothing) -> RoomList:
    """Show each room's messages, span, gaps, last sync and access. It makes no request."""
    with context.opened() as (archive, config):
        rooms = [overview.overview_of(archive, r) for r in overview.listed_rooms(archive, config)]
    return RoomList(rooms, None if rooms else _NO_ROOMS)


class RoomsSearch(Struct, kw_only=True):
    room: Annotated[str, Meta(description="The room's name.")]
    query: Annotated[
        str | None, Meta(description="Words, in any order; double quotes group them.")
    ] = None
    author: Annotated[
        str | None,
        Meta(description="Only this person, by name or handle.", extra={"aliases": ("from",)}),
    ] = None
    since: Annotated[str | None, Meta(description="From this time, day or age.")] = None
    until: Annotated[str | None, Meta(description="Up to and including this time or day.")] = None
    order: Annotated[Order, Meta(description="Newest or oldest first.")] = "recent"
    limit: Annotated[int, Meta(ge=1, le=100, description="Hits on a page, from 1 to 100.")] = 10
    offset: Offset = 0
    count: Annotated[bool, Meta(description="Count all hits, also past 100.")] = False
    refresh: Annotated[bool, Meta(description="Fetch its newest messages first.")] = True


@operation(
    callers=PEOPLE,
    positional=("room", "query"),
    example='rooms search dev "launch date" --from ada',
)
def rooms_search(context: Context, request: RoomsSearch) -> Hits:
    """Search one room for all of some words: `search --room ROOM --mode words`."""
    return search(context, Search(**asdict(request), mode="words"))
