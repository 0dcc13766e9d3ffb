"""Which session is calling: what `current` stands for."""

from backlore.archive.reader import Reader
from backlore.errors import Refusal
from backlore.operations.context import Context
from backlore.sources import ADAPTERS


def own_sessions(context: Context) -> list[str]:
    """The sessions that the environment names. A client run by another has both variables."""
    variables = {source: context.env.get(a.SESSION_VARIABLE) for source, a in ADAPTERS.items()}
    return [f"{source}:{native}" for source, native in variables.items() if native]


def current(context: Context, reader: Reader) -> str:
    own = own_sessions(context)
    if len(own) != 1:
        cause = f"both {' and '.join(own)} are set" if own else "no agent client set its id"
        message = f"The current session cannot be known: {cause}."
        raise Refusal("no_current_session", message, "Give a session id; `sessions` lists them.")
    return own[0]
