"""The primal and the dual written with the atoms, and CVXPY's solvers on them."""
