"""What every surface does with a failure."""

import logging

from backlore.errors import Error


def as_error(fault: Exception) -> Error:
    """For servers, which carry on. The log has where it failed, but no archived text."""
    if isinstance(fault, Error):
        return fault
    import traceback

    where = "".join(traceback.format_tb(fault.__traceback__))
    logging.getLogger("backlore").error("%s\n%s", type(fault).__name__, where)
    remedy = "This is a bug. Please report it with the server's log."
    return Error("internal", f"backlore failed with {type(fault).__name__}.", remedy)


def body_of(error: Error) -> dict[str, dict[str, str]]:
    return {"error": {"code": error.code, "message": error.message, "remedy": error.remedy}}
