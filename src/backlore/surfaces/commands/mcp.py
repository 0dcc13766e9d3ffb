"""`mcp`."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from backlore.operations.context import Context
from backlore.operations.registry import PEOPLE, operation
from backlore.surfaces import mcp_loading


class Mcp(Struct, kw_only=True):
    read_only: Annotated[bool, Meta(description="Leave out the tools that write.")] = False


@operation(callers=PEOPLE, example="mcp --read-only")
def mcp(context: Context, request: Mcp) -> None:
    """Serve MCP on standard input and output. `setup` has clients run this."""
    with mcp_loading.quickly():
        import anyio

        from backlore.daemon.backlog import Backlog
        from backlore.surfaces import mcp as surface

        quiet = Context("agent", context.env, context.folder)
        backlog = Backlog(quiet)
        server = surface.server(replace(quiet, on_backlog=backlog.wake), request.read_only)
    with backlog:
        anyio.run(surface.on_stdio, server)
