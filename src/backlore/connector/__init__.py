"""The connector: it collects snapshots, keeps them in the outbox, and sends them to the hub."""
