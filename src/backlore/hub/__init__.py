"""The hub: accounts, ingestion and reading, on PostgreSQL. It needs the extra `hub`."""
