"""How rows are numbered. The tables are in `migrations/`."""

# An event's row id is its hour, shifted, plus a sequence number. Both the table and the word index
# are then in order of time to within an hour, so "newest first" stops after one page.
HOUR, HOUR_SHIFT = 3_600_000, 24


def first_row(time: int) -> int:
    """The lowest row id in the hour of `time`."""
    return time // HOUR << HOUR_SHIFT
