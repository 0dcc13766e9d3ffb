"""What every request must pass first: its host, its origin, its rate and its size."""

import time
from collections.abc import Awaitable, Callable, Collection, MutableMapping
from typing import Any

import msgspec

from backlore.errors import Error, Refusal
from backlore.surfaces.replies import body_of

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Any, Any, Any], Awaitable[None]]

LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_BURST = 2  # Seconds' worth of requests that may come at once.
_STATUSES = {
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "too_large": 413,
    "too_many_requests": 429,
    "busy": 503,
}
_HEADERS = {
    401: {"www-authenticate": "Bearer"},
    429: {"retry-after": "1"},
    503: {"retry-after": "5"},
}


def status_of(error: Error) -> tuple[int, dict[str, str]]:
    status = _STATUSES.get(error.code, 400 if isinstance(error, Refusal) else 500)
    return status, _HEADERS.get(status, {})


def header(scope: Message, name: bytes) -> str | None:
    return next((value.decode("latin-1") for key, value in scope["headers"] if key == name), None)


async def refuse(send: Send, error: Error) -> None:
    status, headers = status_of(error)
    body = msgspec.json.encode(body_of(error))
    headers = headers | {"content-type": "application/json", "content-length": str(len(body))}
    pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": status, "headers": pairs})
    await send({"type": "http.response.body", "body": body})


class Guard:
    def __init__(self, app: App, hosts: Collection[str], largest_body: int, rate: int) -> None:
        self._app, self._largest_body, self._rate = app, largest_body, rate
        self._hosts = {host.lower() for host in (*LOOPBACK, *hosts)}
        self._allowance, self._counted_at = float(rate * _BURST), time.monotonic()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            self._check_sender(scope)
            self._count()
            body = await self._body(scope, receive)
        except Refusal as refusal:
            return await refuse(send, refusal)
        waiting = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        async def private(message: Message) -> None:
            if message["type"] == "http.response.start":
                given = list(message.get("headers", ()))
                more = {b"cache-control": b"no-store", b"x-content-type-options": b"nosniff"}
                message["headers"] = given + [h for h in more.items() if h[0] not in dict(given)]
            await send(message)

        return await self._app(scope, replay, private)

    def _check_sender(self, scope: Message) -> None:
        """A page elsewhere can make a browser send requests here, also under a name of its own."""
        host, origin = (header(scope, b"host") or "").lower(), header(scope, b"origin")
        name = host if host.endswith("]") else host.rsplit(":", 1)[0]
        if name not in self._hosts:
            remedy = "Use localhost, or add the name to allowed_hosts under [serve] in config.toml."
            raise Refusal("forbidden", f"This server is not known as {name!r:.80}.", remedy)
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            message = f"Pages from {origin!r:.80} may not call this server."
            raise Refusal("forbidden", message, "Call it from a program, or from its own pages.")

    def _count(self) -> None:
        now = time.monotonic()
        earned = (now - self._counted_at) * self._rate
        self._allowance, self._counted_at = min(self._rate * _BURST, self._allowance + earned), now
        if self._allowance < 1:
            message = f"There are more than {self._rate:,} requests a second."
            raise Refusal("too_many_requests", message, "Wait a second, then try again.")
        self._allowance -= 1

    async def _body(self, scope: Message, receive: Receive) -> bytes:
        body, declared = bytearray(), header(scope, b"content-length") or ""
        is_too_large = declared.isdecimal() and int(declared) > self._largest_body
        while not is_too_large:
            part = await receive()
            body += part.get("body", b"")
            is_too_large = len(body) > self._largest_body
            if not (is_too_large or part.get("more_body")):
                return bytes(body)
        message = f"The request is larger than {self._largest_body:,} bytes."
        raise Refusal("too_large", message, "Send less at a time.")
