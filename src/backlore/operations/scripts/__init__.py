"""What the code sent to `query` and `attune` may call, and the process that runs it."""
