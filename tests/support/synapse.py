"""A real Synapse on loopback, and people who talk in it."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from itertools import count

import httpx

from support import needs

_NUMBERS = count()


@contextmanager
def running(folder):
    python = os.environ.get("BACKLORE_TEST_SYNAPSE") or needs.missing(
        "Synapse: source .ci/setup.d/rooms.sh"
    )
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    generous = {"per_second": 1000, "burst_count": 1000}
    listener = {"port": port, "type": "http", "bind_addresses": ["127.0.0.1"]}
    settings = {
        "server_name": "test",
        "listeners": [listener | {"resources": [{"names": ["client"]}]}],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "signing_key": "ed25519 a " + "A" * 43,
        "macaroon_secret_key": "for-" + "tests",
        "report_stats": False,
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        "rc_joins": {"local": generous},
        "rc_invites": dict.fromkeys(("per_room", "per_user", "per_issuer"), generous),
        **dict.fromkeys(("rc_message", "rc_registration", "rc_room_creation"), generous),
    }
    (folder / "server.yaml").write_text(json.dumps(settings))
    command, log = [python, "-m", "synapse.app.homeserver", "-c", "server.yaml"], folder / "log"
    url = f"http://127.0.0.1:{port}"
    with log.open("w") as out, httpx.Client(base_url=f"{url}/_matrix/client", timeout=60) as http:
        server = subprocess.Popen(command, cwd=folder, stdout=out, stderr=out)
        try:
            _wait_for(http, server, log)
            yield url, http
        finally:
            server.kill()
            server.wait()


def _wait_for(http, server, log):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            http.get("/versions")
            return
        time.sleep(0.1)
    raise AssertionError(f"Synapse did not start:\n{log.read_text()[-3000:]}")


class Person:
    def __init__(self, http, handle, name):
        self._http, self.token = http, "none"
        form = {"username": handle, "password": handle, "auth": {"type": "m.login.dummy"}}
        account = http.post("/v3/register", json=form).raise_for_status().json()
        self.id, self.token = account["user_id"], account["access_token"]
        self.call("PUT", f"profile/{self.id}/displayname", displayname=name)

    def call(self, method, path, /, **body):
        headers = {"Authorization": f"Bearer {self.token}"}
        reply = self._http.request(method, f"/v3/{path}", json=body, headers=headers)
        assert reply.is_success, reply.text
        return reply.json()

    def create_room(self, guest, **settings):
        room = self.call("POST", "createRoom", invite=[guest.id], **settings)["room_id"]
        guest.call("POST", f"rooms/{room}/join")
        return room

    def send(self, room, type, content):
        return self.call("PUT", f"rooms/{room}/send/{type}/{next(_NUMBERS)}", **content)["event_id"]

    def say(self, room, text, relation=None, **content):
        content |= {"m.relates_to": relation} if relation else {}
        return self.send(room, "m.room.message", {"msgtype": "m.text", "body": text, **content})

    def edit(self, room, event, text):
        new = {"m.new_content": {"msgtype": "m.text", "body": text}}
        return self.say(room, f"* {text}", {"rel_type": "m.replace", "event_id": event}, **new)

    def delete(self, room, event):
        self.call("PUT", f"rooms/{room}/redact/{event}/{next(_NUMBERS)}")
