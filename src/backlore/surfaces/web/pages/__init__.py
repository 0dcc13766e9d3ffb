"""A module for each page: from its address to operations, and from their replies to a template."""
