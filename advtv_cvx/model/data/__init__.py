"""The kinds of data, one a file."""
