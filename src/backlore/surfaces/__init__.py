"""Surfaces render operations, and hold no logic of their own."""
