CREATE TABLE meta (name TEXT PRIMARY KEY, value ANY) STRICT, WITHOUT ROWID;

CREATE TABLE inputs (
    id INTEGER PRIMARY KEY,
    path BLOB NOT NULL UNIQUE,   -- Bytes, as a file's name need not be text.
    source TEXT NOT NULL,
    version INTEGER NOT NULL,    -- Of the adapter that last read it to its end.
    stamp TEXT NOT NULL,         -- Size, mtime, ctime and inode when it was last read.
    finished INTEGER NOT NULL,
    revision INTEGER NOT NULL,   -- Counts commits, so that a writer sees when another came first.
    excluded_project TEXT,
    unreadable INTEGER NOT NULL,
    damage TEXT,                 -- Where the first unreadable record is.
    failure TEXT                 -- Why the input could not be read at all.
) STRICT;

-- A session can be resumed while one of these inputs exists.
CREATE TABLE transcripts (
    session INTEGER NOT NULL,
    input INTEGER NOT NULL,
    PRIMARY KEY (session, input)
) STRICT, WITHOUT ROWID;

-- Apart from inputs, which every search scans.
CREATE TABLE cursors (
    input INTEGER PRIMARY KEY,
    version INTEGER NOT NULL,
    cursor BLOB NOT NULL
) STRICT;

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,   -- SOURCE:NATIVE_ID
    source TEXT NOT NULL,
    project TEXT,
    branch TEXT,
    model TEXT,
    title TEXT,
    title_rank INTEGER NOT NULL DEFAULT 0,
    agent TEXT,
    workflow TEXT,
    parent INTEGER,
    spawned_by INTEGER,          -- A call's hash, until that call has been seen.
    forked_from INTEGER,
    inherits_before INTEGER,
    opened INTEGER,              -- This and the next tell a fork from its origin.
    first_seen_until INTEGER,
    started INTEGER,             -- Null while nothing is known of a session but its name.
    ended INTEGER,
    events INTEGER NOT NULL DEFAULT 0,
    messages INTEGER NOT NULL DEFAULT 0,
    copies INTEGER NOT NULL DEFAULT 0,
    exit_code INTEGER            -- A terminal's.
) STRICT;
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;
CREATE INDEX sessions_by_spawn ON sessions (spawned_by) WHERE spawned_by IS NOT NULL;

CREATE TABLE events (
    id INTEGER PRIMARY KEY,      -- Its pieces take this and the following ids in the word index.
    uid INTEGER NOT NULL,        -- The public id: a hash of source and key.
    session INTEGER NOT NULL,    -- The original's; forks are in copies.
    time INTEGER NOT NULL,
    input INTEGER NOT NULL,
    position INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    tool TEXT,
    call INTEGER,                -- A hash that a call and its results share.
    error INTEGER NOT NULL,
    source_truncated INTEGER NOT NULL,
    model INTEGER,
    author TEXT,
    first_piece INTEGER NOT NULL,
    pieces INTEGER NOT NULL,
    folder TEXT,                 -- Where a command ran, and how it ended.
    exit_code INTEGER
) STRICT;
CREATE UNIQUE INDEX events_by_uid ON events (uid);
CREATE INDEX events_by_session ON events (session);
CREATE INDEX events_by_call ON events (call) WHERE kind = 5;  -- tool_call
CREATE INDEX events_failed ON events (error) WHERE error;

-- In order of arrival, which packs pages full.
CREATE TABLE pieces (
    id INTEGER PRIMARY KEY,
    start INTEGER NOT NULL,      -- Characters and line breaks before it, once masked.
    line INTEGER NOT NULL,
    secrets TEXT,                -- JSON: [start, end, kind] of each.
    body ANY NOT NULL            -- Unmasked. Text; for bulk a zstd frame, or its size in a block.
) STRICT;
CREATE TABLE blocks (id INTEGER PRIMARY KEY, frame BLOB NOT NULL) STRICT;  -- See shelf.py.

CREATE TABLE models (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE) STRICT;

CREATE TABLE copies (
    session INTEGER NOT NULL,
    uid INTEGER NOT NULL,
    PRIMARY KEY (session, uid)
) STRICT, WITHOUT ROWID;
CREATE INDEX copies_by_uid ON copies (uid);

-- Events that must not come back from a transcript: replaced by a successor, or purged.
CREATE TABLE tombstones (uid INTEGER PRIMARY KEY, successor INTEGER) STRICT;

CREATE TABLE paths (id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE) STRICT;
CREATE TABLE files (
    event INTEGER NOT NULL,
    path INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    PRIMARY KEY (event, path)
) STRICT, WITHOUT ROWID;

CREATE TABLE usage (
    uid INTEGER PRIMARY KEY,
    session INTEGER NOT NULL,
    time INTEGER NOT NULL,
    model INTEGER,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL
) STRICT;
CREATE INDEX usage_by_session ON usage (session);

CREATE TABLE workflows (
    session INTEGER NOT NULL,
    run TEXT NOT NULL,
    time INTEGER NOT NULL,
    name TEXT,
    status TEXT,
    duration_ms INTEGER,
    tokens INTEGER,
    agents TEXT NOT NULL,        -- JSON
    PRIMARY KEY (session, run)
) STRICT, WITHOUT ROWID;

-- Titles that wait for the event which says whose they are.
CREATE TABLE waiting_titles (uid INTEGER PRIMARY KEY, title TEXT NOT NULL) STRICT;

-- The rest is derived from masked text, so it holds no secret.
CREATE TABLE vocabulary (
    id INTEGER PRIMARY KEY,
    hashes INTEGER NOT NULL,
    sealed INTEGER NOT NULL,
    words BLOB NOT NULL          -- Parted by spaces. Sealed hashes are a zstd frame of that.
) STRICT;
CREATE INDEX vocabulary_by_state ON vocabulary (hashes, sealed);

-- Each piece's signature, by its row in the word index. One with no joints has none.
CREATE TABLE signatures (id INTEGER PRIMARY KEY, bits BLOB NOT NULL) STRICT;

-- Plain contentless tables with secure-delete leave no word of a removed event on disk.
CREATE VIRTUAL TABLE words USING fts5(
    text, content='', detail=none, columnsize=0, tokenize=ascii
);
INSERT INTO words (words, rank) VALUES ('secure-delete', 1), ('hashsize', 67108864);
CREATE VIRTUAL TABLE prose USING fts5(text, content='', tokenize='porter unicode61');
INSERT INTO prose (prose, rank) VALUES ('secure-delete', 1), ('hashsize', 67108864);
