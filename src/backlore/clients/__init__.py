"""Connect agent clients to backlore, by editing their own config files."""
