"""Three or more classes on a grid, by a smoothed problem in which no arc is ever listed."""
