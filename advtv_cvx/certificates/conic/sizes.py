"""How large the variables of a conic form might have to be, beyond what a solver's point shows."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from advtv_cvx._arrays import TINY, Bools, Floats
from advtv_cvx.certificates.conic.program import ConeProgram

STRONG = 0.01  # of the largest entry of its row
# Features: so many variables are compared, of those with so many entries.
MOST_FEATURES, FEATURE_ENTRIES = 500, 50
HARMLESS_CANCELLING = 5
REDUNDANT = 1e-13  # a lesser eigenvalue is 0, and its direction changes nothing


def sizes_that_matter(program: ConeProgram, x: Floats, y: Floats) -> Floats:
    """For a variable in a unit of its own, the size at which it is an average term of its rows.

    One with tiny coefficients would otherwise pass as settled. The rows count by their prices.
    """
    entries = program.sizes_of_A
    row_terms = (np.abs(program.b) + entries @ np.abs(x)) / (np.diff(entries.indptr) + 1)
    objective_term = abs(program.value(x)) / len(x)
    worth = entries.sign().T @ (np.abs(y) * row_terms) + objective_term * (program.c != 0)
    pull = entries.T @ np.abs(y) + np.abs(program.c)
    has_own_unit = (pull > 0) & ~_is_in_the_unit_of_the_data(entries, program.b)
    return np.nan_to_num(np.divide(worth, pull, out=np.zeros(len(x)), where=has_own_unit))


def cancelling(program: ConeProgram, is_free: Bools) -> float:
    """How many times larger than their effect nearly dependent variables can be, or else 1.

    The weights of a year and of a constant must be thousands of times the u that they make.
    """
    counts = np.bincount(program.A.indices, minlength=len(is_free))
    features = np.flatnonzero(is_free & (counts >= FEATURE_ENTRIES))
    if len(features) < 2:
        return 1.0
    columns = program.A[:, features[np.argsort(-counts[features])[:MOST_FEATURES]]]
    columns = columns.multiply(1 / np.maximum(abs(columns).max(axis=0).toarray(), TINY)).tocsr()
    gram = (columns.T @ columns).toarray()
    lengths = np.sqrt(np.maximum(gram.diagonal(), TINY))
    spectrum = np.linalg.eigvalsh(gram / lengths / lengths[:, None])
    factor = float(spectrum.min(where=spectrum > REDUNDANT, initial=1.0)) ** -0.5
    return factor if factor > HARMLESS_CANCELLING else 1.0


def _is_in_the_unit_of_the_data(entries: csr_array, limits: Floats) -> Bools:
    """Whether a chain of strong entries leads from a variable to a row with a constant."""
    counts, n_rows = np.diff(entries.indptr), len(limits)
    row, largest = np.repeat(np.arange(n_rows), counts), np.zeros(n_rows)
    np.maximum.at(largest, row, entries.data)
    is_strong = entries.data >= STRONG * largest[row]
    # The vertices are the rows, and then the variables.
    edges, size = (row[is_strong], n_rows + entries.indices[is_strong]), sum(entries.shape)
    graph = csr_array((entries.data[is_strong], edges), (size, size))
    n_parts, part = connected_components(graph, directed=False)
    has_constant = (limits != 0) & (counts > 1)  # a bound may be of any size
    is_reached = np.zeros(n_parts, dtype=bool)
    is_reached[part[:n_rows][has_constant]] = True
    return is_reached[part[n_rows:]]
