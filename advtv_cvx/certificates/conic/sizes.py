"""How large the variables of a conic form might have to be, beyond what a solver's point shows."""

import numpy as np
from scipy.sparse import bmat, csr_array
from scipy.sparse.csgraph import connected_components

from advtv_cvx._arrays import Bools, Floats
from advtv_cvx.certificates.conic.program import ConeProgram

STRONG = 0.01  # of the largest entry of its row


def sizes_that_matter(program: ConeProgram, x: Floats, y: Floats) -> Floats:
    """For a variable in a unit of its own, the size at which it is an average term of its rows.

    One with tiny coefficients would otherwise pass as settled. The rows count by their prices.
    """
    entries = abs(program.A)
    row_terms = (np.abs(program.b) + entries @ np.abs(x)) / (np.diff(entries.indptr) + 1)
    objective_term = abs(program.value(x)) / len(x)
    worth = entries.sign().T @ (np.abs(y) * row_terms) + objective_term * (program.c != 0)
    pull = entries.T @ np.abs(y) + np.abs(program.c)
    has_own_unit = (pull > 0) & ~_is_in_the_unit_of_the_data(entries, program.b)
    return np.nan_to_num(np.divide(worth, pull, out=np.zeros(len(x)), where=has_own_unit))


def _is_in_the_unit_of_the_data(entries: csr_array, limits: Floats) -> Bools:
    """Whether a chain of strong entries leads from a variable to a row with a constant."""
    counts, n_rows = np.diff(entries.indptr), len(limits)
    largest = np.repeat(entries.max(axis=1).toarray().ravel(), counts)
    strong = entries.copy()
    strong.data[entries.data < STRONG * largest] = 0
    strong.eliminate_zeros()
    _, part = connected_components(bmat([[None, strong], [strong.T, None]]), directed=False)
    has_constant = (limits != 0) & (counts > 1)  # a bound may be of any size
    return np.isin(part[n_rows:], part[:n_rows][has_constant])
