"""Fast arithmetic that finds all sketches within reach of each other, and few more. One a file."""
