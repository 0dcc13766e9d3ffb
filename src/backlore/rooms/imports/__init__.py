"""Rooms that come from files."""
