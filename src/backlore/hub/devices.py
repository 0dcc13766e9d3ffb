"""An owner's devices, as lists show them."""

from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import Struct

from backlore.text.times import iso

if TYPE_CHECKING:
    from backlore.hub.database import Connection


class Device(Struct):
    id: str
    name: str
    browser: bool
    created_at: str | None
    contacted_at: str | None
    heartbeat_at: str | None
    revoked_at: str | None


def devices_of(connection: "Connection", owner: int) -> list[Device]:
    rows = connection.execute(
        "SELECT id, name, is_browser, created, last_contact, last_heartbeat, revoked"
        " FROM hub.devices WHERE owner = %s ORDER BY created",
        [owner],
    )
    return [
        Device(id, name, is_browser, *map(_shown, times)) for id, name, is_browser, *times in rows
    ]


def _shown(moment: datetime | None) -> str | None:
    return iso(int(moment.timestamp() * 1000)) if moment else None
