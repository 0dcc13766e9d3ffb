"""Run a caller's code and SQL over history, within limits."""
