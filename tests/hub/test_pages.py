"""The hub's pages."""

import httpx
import pytest

from backlore import wire
from backlore.surfaces.hub.pages import COOKIE
from support.hubs import batches, message, other_batches
from support.transcripts import Claude

PAGES = ("/?q=pelican", "/sessions", "/session?id=claude:c1", "/event?id=m1", "/agents")


@pytest.fixture
def browser(hub):
    with httpx.Client(base_url=hub.url, trust_env=False, follow_redirects=True) as client:
        yield client


@pytest.fixture
def device(hub):
    device, text = hub.device(), "a pelican <script>"
    device.send(*batches(message(1, text), title=text))
    device.send(*other_batches(wire.Definition("d", "claude", "x", "", text), project="shop"))
    return device


def test_only_their_owner_sees_them_until_signing_out(hub, browser, device):
    for path in (*PAGES, "/devices"):
        assert browser.get(path).url.path == "/login"
    assert browser.post("/login", data={"code": "wrong"}).status_code == 401
    browser.post("/login", data={"code": hub.code()})
    assert not any("&lt;script" in browser.get(path).text for path in PAGES)

    signed_in = browser.post("/login", data={"code": hub.code(device.user)})
    assert "HttpOnly" in signed_in.history[0].headers["set-cookie"]
    assert "laptop never" in signed_in.text
    device.post("heartbeat")
    for path in PAGES:
        page = browser.get(path).text
        assert "&lt;script" in page and "<script>" not in page and "just now</time>" in page, path
    assert device.id in browser.get("/devices").text

    cookie = browser.cookies[COOKIE]
    assert hub.post("token", wire.Refresh(cookie)).status_code == 401
    browser.post("/logout")
    assert browser.get("/sessions", headers={"cookie": f"{COOKIE}={cookie}"}).url.path == "/login"


def test_they_never_reach_the_history_of_the_hubs_own_machine(hub, browser, device):
    Claude(hub.home, "local").user("a pelican of this machine")
    browser.post("/login", data={"code": hub.code(device.user)})
    assert "this machine" not in browser.get("/?q=pelican").text
    for path in ("/session?id=claude:local", "/memories", "/api/search"):
        assert browser.get(path).status_code == 404
    assert not (hub.home / ".backlore/archive.db").exists()
