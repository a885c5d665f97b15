"""Data together with an adversary, one kind a file."""
