"""Search: an index finds candidates, and the real text decides."""
