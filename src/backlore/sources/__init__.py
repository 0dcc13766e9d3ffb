"""One adapter a source. An adapter finds inputs, reads them and yields records; it never writes."""

from collections.abc import Callable, Iterator, Mapping
from typing import Protocol

from backlore.model import Cursor, Record
from backlore.sources import claude, codex


class Adapter(Protocol):
    """What a source's module provides. Every search imports it, so `read` imports the parser."""

    VERSION: int  # Raise it when the parser changes, and all inputs are read again.
    SESSION_VARIABLE: str  # Where the client tells its shell commands their session id.

    def roots(self, env: Mapping[str, str], home: str) -> list[str]:
        """The client's folders, whether or not they exist."""

    def find(self, root: str, on_error: Callable[[OSError], None]) -> Iterator[str]:
        """The paths of the inputs under a root."""

    def read(self, path: str, cursor: Cursor | None) -> Iterator[Record | Cursor]:
        """Records from `cursor` on, with a new cursor now and then and at the end.

        If `cursor` no longer fits the input, it yields `Cursor(0)` and starts over.
        """

    def resume(self, session: str) -> list[str]:
        """The client's command that continues a session."""


ADAPTERS: dict[str, Adapter] = {"claude": claude, "codex": codex}
