import pytest

from backlore.rooms import client
from support import chat


@pytest.fixture
def serve(home, monkeypatch):
    """Starts a service, and makes it the room `dev`."""
    monkeypatch.setenv("ROOM_TOKEN", chat.TOKEN)
    monkeypatch.setattr(client, "BACKOFF", (0.0, 0.0))
    started = []

    def start(kind, configure=True):
        started.append(kind())
        if configure:
            home.configure(started[-1].config())
        return started[-1]

    yield start
    for service in started:
        service.stop()


@pytest.fixture
def groupmind(serve):
    return serve(chat.GroupMind)


@pytest.fixture
def slack(serve):
    return serve(chat.Slack)


@pytest.fixture
def discord(serve):
    return serve(chat.Discord)


@pytest.fixture(params=[chat.GroupMind, chat.Slack, chat.Discord])
def service(serve, request):
    return serve(request.param)


@pytest.fixture
def sync(home):
    return lambda **fields: home.api.rooms_sync(**fields)["rooms"][0]


@pytest.fixture
def said(home):
    """Every text that `read` shows of the room, oldest first."""
    return lambda session="dev": [text for _, text in home.texts(session)]
