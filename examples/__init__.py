"""Short scripts. Run one from the repository root, with ``python -m examples.NAME``."""
