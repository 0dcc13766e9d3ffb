"""`demo`."""

import os
import tempfile
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from backlore.operations.context import Context
from backlore.operations.made_up import write_history
from backlore.operations.read import Events, Read, read
from backlore.operations.registry import PEOPLE, operation
from backlore.operations.search import Hits, Search, search

_QUERY = "KeyError: 'sku'"


class Demo(Search, kw_only=True):
    query: Annotated[str | None, Meta(description=f"The text to find; by default {_QUERY}.")] = None
    read: Annotated[
        str | None, Meta(description="Open this event or session of the made-up history instead.")
    ] = None
    line: Annotated[
        Annotated[int, Meta(ge=1)] | None, Meta(description="With `read`, the line to show.")
    ] = None


@operation(positional="query", callers=PEOPLE, example="demo timeout")
def demo(context: Context, request: Demo) -> Hits | Events:
    """Search a small made-up history. Your own archive is not touched."""
    with tempfile.TemporaryDirectory(prefix="backlore-demo-") as home:
        write_history(home)
        env = {"HOME": home, "USERPROFILE": home}
        apart = Context(context.caller, env, os.path.join(home, ".backlore"))
        if request.read:
            return read(apart, Read(id=request.read, line=request.line, offset=request.offset))
        is_bare = not (request.query or request.given())
        return search(apart, replace(request, query=_QUERY) if is_bare else request)
