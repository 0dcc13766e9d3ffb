"""Commands that start a surface. They are declared as operations, for people only."""
