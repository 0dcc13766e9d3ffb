-- What a purge forbids besides events, which have tombstones. Only hashes: see purged.py.
CREATE TABLE purged (hash INTEGER PRIMARY KEY, until INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- Events from a masked export. Their original replaces them whenever it comes.
CREATE TABLE masked_events (uid INTEGER PRIMARY KEY, kinds TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- When a terminal came from an export. Retention counts from then.
CREATE TABLE imported_terminals (
    session INTEGER PRIMARY KEY,
    time INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TRIGGER imported_terminal_erased AFTER DELETE ON sessions BEGIN
    DELETE FROM imported_terminals WHERE session = old.id;
END;
