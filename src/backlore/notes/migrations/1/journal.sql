-- Every version of each session's task list.
CREATE TABLE task_lists (
    session TEXT NOT NULL,       -- SOURCE:NATIVE_ID
    version INTEGER NOT NULL,
    written_at INTEGER NOT NULL,
    tasks TEXT NOT NULL,         -- JSON
    PRIMARY KEY (session, version)
) STRICT;
