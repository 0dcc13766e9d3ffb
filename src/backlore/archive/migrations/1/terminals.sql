-- How far each terminal's log is indexed.
CREATE TABLE terminals (
    log TEXT PRIMARY KEY,        -- Its folder's name, and the session's native id.
    revision INTEGER NOT NULL,   -- Counts commits, so that a writer sees when another came first.
    dropped INTEGER NOT NULL,    -- Bytes that the cap took, as far as the index has followed.
    state BLOB                   -- The place and the open text, unmasked. Null once all is in.
) STRICT;
