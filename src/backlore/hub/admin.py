"""What the hub's administrator does: add users, and list and revoke their devices."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from backlore.hub import tokens
from backlore.hub.database import Connection, act_for, value
from backlore.hub.devices import Device, devices_of


def add_user(connection: Connection, name: str, minutes: float) -> tuple[str, datetime, bool]:
    """A code, when it expires, and whether the user is new."""
    with _as_writer(connection):
        add = "INSERT INTO hub.owners VALUES (%s, %s) ON CONFLICT (name) DO NOTHING RETURNING 1"
        is_new = bool(value(connection, add, tokens.new_owner(), name))
        owner = value(connection, "SELECT owner FROM hub.owners WHERE name = %s", name)
        act_for(connection, owner)
        code, now = tokens.new_secret(owner, 12), value(connection, "SELECT now()")
        expires = now + timedelta(minutes=minutes)
        connection.execute("DELETE FROM hub.codes WHERE owner = %s AND expires < %s", [owner, now])
        connection.execute(
            "INSERT INTO hub.codes VALUES (%s, %s, %s)", [owner, tokens.hashed(code), expires]
        )
    return code, expires, is_new


def users(connection: Connection) -> dict[str, int]:
    with _as_writer(connection):
        rows = connection.execute("SELECT name, owner FROM hub.owners ORDER BY name")
        return dict(rows.fetchall())


def devices(connection: Connection, owner: int) -> list[Device]:
    with _as_writer(connection):
        act_for(connection, owner)
        return devices_of(connection, owner)


def revoke(connection: Connection, owner: int, device: str) -> None:
    with _as_writer(connection):
        act_for(connection, owner)
        connection.execute("SELECT hub.revoke(%s)", [device])


@contextmanager
def _as_writer(connection: Connection) -> Iterator[None]:
    with connection.transaction():
        connection.execute("SET LOCAL ROLE backlore_writer")
        yield
