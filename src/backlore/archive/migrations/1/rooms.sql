-- Team rooms. Their messages are events; no table here holds a message's text.
-- Deleted messages and earlier texts are events of a hidden child session, NAME/withdrawn.
CREATE TABLE rooms (
    session INTEGER PRIMARY KEY,
    provider TEXT NOT NULL,
    remote TEXT NOT NULL,        -- What the provider calls it.
    prefix TEXT NOT NULL,        -- Begins its events' keys: the first `remote` that it had.
    fetched INTEGER NOT NULL,    -- Else it was only imported.
    state TEXT NOT NULL,         -- JSON
    UNIQUE (provider, remote)
) STRICT;

-- What is paged through on its own: a room's timeline, a thread, a listing of threads.
CREATE TABLE room_streams (
    room INTEGER NOT NULL,
    name TEXT NOT NULL,
    has_holes INTEGER NOT NULL,
    state TEXT NOT NULL,         -- JSON
    PRIMARY KEY (room, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE room_messages (
    uid INTEGER PRIMARY KEY,     -- Its event's.
    room INTEGER NOT NULL,
    stream TEXT NOT NULL,
    ordinal INTEGER,             -- Its place in the stream, where the service has numbers for that.
    sender TEXT,                 -- A handle or id; the event's author is the name to show.
    thread INTEGER,              -- This and the next two are uids, perhaps of no archived event.
    reply_to INTEGER,
    version_of INTEGER,          -- Set for an earlier text of an edited message.
    edited INTEGER NOT NULL,     -- When, or 0.
    fetched INTEGER NOT NULL
) STRICT;
CREATE INDEX room_messages_in_order ON room_messages (room, stream, ordinal);

-- People, channels and roles, so that each is looked up once.
CREATE TABLE room_names (
    room INTEGER NOT NULL,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (room, id)
) STRICT, WITHOUT ROWID;

-- So whatever erases events and sessions need not know these tables.
CREATE TRIGGER room_message_erased AFTER INSERT ON tombstones BEGIN
    DELETE FROM room_messages WHERE uid = new.uid;
END;
CREATE TRIGGER room_erased AFTER DELETE ON sessions BEGIN
    DELETE FROM rooms WHERE session = old.id;
    DELETE FROM room_streams WHERE room = old.id;
    DELETE FROM room_messages WHERE room = old.id;
    DELETE FROM room_names WHERE room = old.id;
END;
