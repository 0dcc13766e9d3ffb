"""One module for each service. A provider fetches a page and classifies an error, and no more."""

from backlore.rooms.providers.base import Provider
from backlore.rooms.providers.discord import Discord
from backlore.rooms.providers.groupmind import GroupMind
from backlore.rooms.providers.matrix import Matrix
from backlore.rooms.providers.slack import Slack

BY_NAME: dict[str, type[Provider]] = {
    "groupmind": GroupMind,
    "slack": Slack,
    "discord": Discord,
    "matrix": Matrix,
}
