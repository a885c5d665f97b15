"""Solutions, and their files."""
