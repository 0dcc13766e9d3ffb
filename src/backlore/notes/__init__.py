"""What agents and people write down: the task journal and memories."""
