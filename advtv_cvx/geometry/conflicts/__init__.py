"""The search for conflicts, and the test and the witness of each shape."""
