"""From a user's columns to the coordinates that the geometry runs on. One file a kind."""
