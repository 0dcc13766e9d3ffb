"""The archive: one SQLite file, one writer and one reader."""
