-- A memory is a proposal to remember that was approved. No row is ever deleted.
CREATE TABLE proposals (
    id TEXT PRIMARY KEY,
    action TEXT NOT NULL,        -- remember or forget
    status TEXT NOT NULL,        -- pending, approved, rejected or revoked
    summary TEXT NOT NULL,       -- As proposed; once approved, the file counts. For forget, why.
    body TEXT NOT NULL,
    project TEXT,
    evidence TEXT NOT NULL,      -- JSON: event ids.
    target TEXT                  -- The memory that its approval revokes.
) STRICT;

CREATE TABLE audit (
    proposal TEXT NOT NULL,
    action TEXT NOT NULL,        -- proposed, or the status that it was given.
    actor TEXT NOT NULL,
    time INTEGER NOT NULL,
    reason TEXT
) STRICT;
CREATE INDEX audit_by_proposal ON audit (proposal);
