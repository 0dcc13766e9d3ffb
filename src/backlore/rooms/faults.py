"""The ways in which a request fails. None of them ever quotes a token or a server's own prose."""


class Fault(Exception):
    """Its text is a clause, such as `the service answered HTTP 500`."""


class Passing(Fault):
    """Worth trying again."""


class RateLimited(Passing):
    def __init__(self, seconds: float | None) -> None:
        asked = "" if seconds is None else f" and asks for a pause of {seconds:,.0f} s"
        super().__init__(f"the service limits the rate of requests{asked}")
        self.seconds = seconds


class Refused(Fault):
    """The service says no to the thing asked for."""


class Missing(Refused):
    """It says that there is no such thing."""


class BadToken(Refused):
    """It says no to the token, whatever is asked for."""


class Rejected(Fault):
    """It cannot make sense of the request."""


class Direct(Refused):
    def __init__(self, evidence: str = "it is a direct conversation") -> None:
        super().__init__(f"{evidence}, and direct messages are never archived")


class IgnoredPaging(Fault):
    def __init__(self) -> None:
        super().__init__("the server ignores the paging argument, so older pages cannot be reached")


def by_status(status: int, code: str = "") -> Fault | None:
    """The meaning that HTTP itself gives a status."""
    answer = f"the service answered HTTP {status}{f' ({code})' if code else ''}"
    if 300 <= status < 400:
        return Fault(f"{answer}, a redirect, which a token never follows; correct the room's url")
    kinds = {400: Rejected, 401: BadToken, 403: Refused, 404: Missing, 410: Missing, 408: Passing}
    return None if status < 300 else kinds.get(status, Passing if status >= 500 else Fault)(answer)
