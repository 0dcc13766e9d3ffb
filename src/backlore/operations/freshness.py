"""What a read does first, so that it answers from current history."""

from backlore.archive.database import Archive
from backlore.config import Config
from backlore.indexing import refresh
from backlore.operations.context import Context


def catch_up(context: Context, archive: Archive, config: Config) -> refresh.Refreshed:
    return refresh.before_reading(archive, config, context.env, context.watcher)
