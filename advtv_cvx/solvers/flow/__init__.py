"""Two classes as minimum cuts."""
