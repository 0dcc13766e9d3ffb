"""Look after the archive: save it, bring it back, take data out, erase, check and repair."""
