"""Take in what changed: discover inputs, parse them in parallel, persist the records."""
