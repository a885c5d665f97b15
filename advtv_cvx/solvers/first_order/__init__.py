"""The first-order solver, and the matrix form that only it reads."""
