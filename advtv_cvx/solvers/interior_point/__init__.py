"""Newton steps on a power loss itself, where conic solvers can stall on its cones."""
