from collections.abc import Iterator

from backlore.operations.rooms import RoomList, SyncedRooms
from backlore.rooms.overview import Overview, open_gaps
from backlore.surfaces.cli.pages import Page
from backlore.surfaces.cli.style import age, counted, joined, paint

_ACCESS = {
    "ok": ("green", "access ok"),
    "refused": ("red", "access refused: hidden"),
    "unchecked": ("yellow", "access not checked"),
    "imported": ("dim", "imported"),
}


def room_list(page: Page, reply: RoomList) -> Iterator[str]:
    for room in reply.rooms:
        synced = f"synced {age(room.synced_at)}" if room.synced_at else None
        yield from _room(room, paint(*_ACCESS[room.access]), synced)


def synced_rooms(page: Page, reply: SyncedRooms) -> Iterator[str]:
    for room in reply.rooms:
        refused = paint(*_ACCESS["refused"]) if room.access == "refused" else None
        yield from _room(room, f"{room.added:,} new in {counted(room.pages, 'page')}", refused)


def _room(room: Overview, *news: str | None) -> Iterator[str]:
    yield joined(paint("bold", room.room), paint("magenta", room.provider), *news)
    days = " to ".join(dict.fromkeys(time[:10] for time in (room.oldest, room.newest) if time))
    start = "from its start" if room.reached_start else paint("yellow", "start not reached")
    yield "  " + joined(
        counted(room.total, "message"),
        days,
        start if room.synced_at else None,
        paint("yellow", open_gaps(room)) if room.gaps else "no gaps",
    )
    if room.problem:
        yield "  " + paint("red", f"{room.problem[0].upper()}{room.problem[1:]}.")
    for notice in room.notices:
        yield "  " + paint("yellow", notice)
