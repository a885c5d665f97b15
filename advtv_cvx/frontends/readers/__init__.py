"""Data files, as people save them. ``datasets.read_dataset`` is the way in."""
