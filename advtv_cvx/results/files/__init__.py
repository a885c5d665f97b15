"""Solution files."""
