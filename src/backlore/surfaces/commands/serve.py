"""`serve`."""

import time
from contextlib import ExitStack
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from backlore.archive.database import explained
from backlore.archive.lock import Busy, held
from backlore.config import serve as serve_settings
from backlore.errors import Error
from backlore.indexing import heartbeat
from backlore.operations.context import Context
from backlore.operations.registry import PEOPLE, operation
from backlore.surfaces.http import tokens

_STARTING = 15.0  # Seconds that another `serve` may take to say where it listens.


class Serve(Struct, kw_only=True):
    port: Annotated[
        Annotated[int, Meta(ge=0, le=65_535)] | None,
        Meta(description="By default 7411, or that of config.toml; 0 picks a free one."),
    ] = None
    host: Annotated[str | None, Meta(description="The address; by default loopback.")] = None


class Address(Struct):
    url: str
    token: str
    read_token: str
    already_running: bool


@operation(callers=PEOPLE, example="serve --port 0 --json")
def serve(context: Context, request: Serve) -> Address | None:
    """Run the daemon, which indexes as history is written, with the HTTP API and MCP at /mcp.

    Beside a daemon that already runs, it only prints that one's address.
    """
    with context.opened() as (_, config):
        settings = serve_settings.of(config)
    given = {"host": request.host, "port": request.port}
    settings = replace(settings, **{name: v for name, v in given.items() if v is not None})
    with explained(config.folder), ExitStack() as life:
        try:
            life.enter_context(held(config.folder, heartbeat.LOCK, 0.2))
        except Busy:
            return _of_running_daemon(config.folder)
        heartbeat.remove(config.folder)  # A killed daemon's.

        from backlore.daemon.running import running
        from backlore.surfaces.http import server

        keys = tokens.load(config.folder)
        listener, url = server.listen(settings.host, settings.port)
        life.enter_context(listener)
        own = Context("person", context.env, config.folder, is_remote=True)
        app = server.application(replace(own, caller="agent"), settings, keys)

        def begin() -> None:
            life.enter_context(running(own, url))
            context.announce(Address(url, keys.token, keys.read_token, already_running=False))

        server.run(app, listener, begin)
    return None


def _of_running_daemon(folder: str) -> Address:
    deadline = time.monotonic() + _STARTING
    while (beat := heartbeat.read(folder)) is None:
        if time.monotonic() > deadline:
            raise Error("busy", "Another daemon is starting or stopping.", "Try again in a moment.")
        time.sleep(0.05)
    keys = tokens.load(folder)
    return Address(beat.url, keys.token, keys.read_token, already_running=True)
