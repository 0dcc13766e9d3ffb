"""What runs in the background. It watches and schedules, and only calls operations."""
