"""What a user could assemble without this package. Each function returns the optimal risk.

None of them checks its answer, which is in their favour.
"""

import numpy as np
from scipy import sparse

CAPACITY = 2**50  # masses as integers, for OR-Tools


def grid_arcs(n, radius):
    """Every pair of cells of an n x n grid within ``radius`` cells of each other."""
    index = np.arange(n * n, dtype=np.int32).reshape(n, n)
    steps = range(-int(radius), int(radius) + 1)
    starts, ends = [], []
    for down, across in ((i, j) for i in steps for j in steps if i * i + j * j <= radius**2):
        cells = index[max(0, -down) : n - max(0, down), max(0, -across) : n - max(0, across)]
        starts.append(cells.ravel())
        ends.append(cells.ravel() + down * n + across)
    return np.concatenate(starts), np.concatenate(ends)


def every_arc(masses, radius, solver, *, cap=None, signal=None, tv_weight=0.0, **options):
    """One vectorised constraint a class, with masses scaled to about 1."""
    import cvxpy as cp

    n_classes, n = masses.shape[:2]
    start, end = grid_arcs(n, radius)
    weights = masses.reshape(n_classes, -1) / masses.sum() * masses.size
    if n_classes == 2:
        u = cp.Variable(n * n)
        f, constraints = [1 - u, u], [u >= 0, u <= 1] if signal is None else []
    else:
        f = [cp.Variable(n * n, nonneg=True) for _ in range(n_classes)]
        constraints = [sum(f) == 1]
    g = [cp.Variable(n * n) for _ in range(n_classes)]
    constraints += [g[k][start] <= f[k][end] for k in range(n_classes)]
    if cap is not None:
        constraints.append(weights[0] @ (1 - g[0]) <= cap * weights[0].sum())
    if signal is None:
        objective = sum(weights[k] @ (1 - g[k]) for k in range(n_classes))
    else:
        tv = sum(weights[k] @ (f[k] - g[k]) for k in range(2)) * n / radius
        objective = masses.size / n**2 / 2 * cp.sum_squares(u - signal.ravel()) + tv_weight * tv
    return cp.Problem(cp.Minimize(objective), constraints).solve(solver, **options) / masses.size


def _max_flow(n_vertices, tails, heads, supplies, demands):
    """Unlimited arcs, with supplies at the first vertices and demands at the last."""
    from ortools.graph.python.max_flow import SimpleMaxFlow

    flow, source, sink = SimpleMaxFlow(), n_vertices, n_vertices + 1
    for tail, head in zip(tails, heads, strict=True):
        flow.add_arcs_with_capacity(tail, head, np.full(len(tail), supplies.max() * 2**10))
    first, last = np.arange(len(supplies)), np.arange(n_vertices - len(demands), n_vertices)
    flow.add_arcs_with_capacity(np.full(len(first), source), first, supplies)
    flow.add_arcs_with_capacity(last, np.full(len(last), sink), demands)
    flow.solve(source, sink)
    flow.get_source_side_min_cut()  # the classifier
    return flow.optimal_flow()


def grid_max_flow(masses, radius):
    size = masses[0].size
    start, end = grid_arcs(masses.shape[1], radius)
    amounts = np.round(masses.reshape(2, -1) / masses.sum() * CAPACITY).astype(np.int64)
    tails, heads = (start, end + size), (end + size, start + 2 * size)
    return _max_flow(3 * size, tails, heads, *amounts) / CAPACITY


def matching(first, second, n_first, n_second):
    ones = np.ones(n_first + n_second, dtype=np.int64)
    size = _max_flow(len(ones), [first], [second + n_first], ones[:n_first], ones[n_first:])
    return size / len(ones)


def tree_pairs_max_flow(X, y, eps):
    from scipy.spatial import KDTree

    a, b = X[y == y.min()], X[y != y.min()]
    pairs = KDTree(a).sparse_distance_matrix(KDTree(b), 2 * eps, output_type="ndarray")
    return matching(pairs["i"], pairs["j"], len(a), len(b))


def _radius_graph(a, b, eps, mode="connectivity"):
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(radius=2 * eps, n_jobs=-1).fit(b)
    return search.radius_neighbors_graph(a, mode=mode).tocoo()


def radius_graph_max_flow(X, y, eps):
    graph = _radius_graph(X[y == y.min()], X[y != y.min()], eps)
    return matching(graph.row, graph.col, *graph.shape)


def close_pairs(X, y, eps, mode="connectivity"):
    """Each class against the later ones: half the work of a search over all pairs."""
    parts = []
    for label in np.unique(y)[:-1]:
        rows, columns = np.flatnonzero(y == label), np.flatnonzero(y > label)
        graph = _radius_graph(X[rows], X[columns], eps, mode)
        parts.append((graph.data, rows[graph.row], columns[graph.col]))
    return [np.concatenate(part) for part in zip(*parts, strict=True)]


def pairs_alone(X, y, eps):
    """FAISS's exact search in float32, of each class against the earlier ones."""
    import faiss

    index, found = faiss.IndexFlatL2(X.shape[1]), []
    for label in np.unique(y):
        rows = X[y == label].astype(np.float32, copy=False)
        if index.ntotal:
            found.append(index.range_search(rows, (2 * eps) ** 2))
        index.add(rows)


def _fit_in_ball(squares, eps):
    """For sets whose proper subsets all fit: the circumsphere decides, if its centre is inside."""
    weights = np.linalg.solve(squares, np.ones((*squares.shape[:2], 1)))[..., 0]
    total = weights.sum(axis=1)
    return (weights * total[:, None] < 0).any(axis=1) | (1 / (2 * total) <= eps**2)


def every_conflict(X, y, eps):
    """List the conflicts size by size, and give the maximal ones to HiGHS's interior method."""
    from scipy.optimize import linprog

    distance, first, second = close_pairs(X, y, eps, "distance")
    n = len(X)
    later = sparse.csr_array((distance, (first, second)), shape=(n, n))
    squares = np.zeros((n, n))
    squares[first, second] = squares[second, first] = distance**2
    tags = np.random.default_rng(0).integers(2**62, size=n)  # a set is known by its sum of tags
    level, maximal = np.column_stack([first, second]), []
    while len(level):
        keys = tags[level].sum(axis=1)
        order = np.argsort(keys)
        level, keys, covered, grown = level[order], keys[order], np.zeros(len(level), bool), []
        for chunk in np.array_split(level, len(level) // 20_000 + 1):
            row, new = later[chunk[:, -1]].nonzero()
            for member in chunk.T[:-1]:
                linked = squares[member[row], new] > 0
                row, new = row[linked], new[linked]
            sets = np.column_stack([chunk[row], new])
            faces = tags[sets].sum(axis=1, keepdims=True) - tags[sets]
            at = np.minimum(np.searchsorted(keys, faces), len(keys) - 1)
            fits = (keys[at] == faces).all(axis=1)
            fits[fits] = _fit_in_ball(squares[sets[fits, :, None], sets[fits, None, :]], eps)
            covered[at[fits]] = True
            grown.append(sets[fits])
        maximal.append(level[~covered])
        level = np.concatenate(grown)
    sizes = np.concatenate([np.full(len(sets), sets.shape[1]) for sets in maximal])
    members = np.concatenate([sets.ravel() for sets in maximal])
    rows = sparse.csr_array(
        (np.ones(len(members)), members, np.append(0, np.cumsum(sizes))), (len(sizes), n)
    )
    result = linprog(-np.ones(n), rows, np.ones(len(sizes)), bounds=(0, 1), method="highs-ipm")
    return 1 + result.fun / n
