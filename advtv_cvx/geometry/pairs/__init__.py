"""Close pairs of points, with one file for each method."""
