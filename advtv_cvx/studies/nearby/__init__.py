"""How many rows lie close to each source, and the nearest few, for samples in few dimensions."""
