"""Where the sources of samples can go, with one file for each shape."""
