"""Team rooms: providers, the gap-healing sync, and imports."""
