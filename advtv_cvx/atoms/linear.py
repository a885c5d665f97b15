"""Linear functions in place of u, written with CVXPY's own atoms."""

from typing import Any, cast

import cvxpy as cp
import numpy as np
from scipy.sparse import csr_array

from advtv_cvx._arrays import Floats
from advtv_cvx.atoms.drops import drops
from advtv_cvx.model.adversaries.gain import require_numbers
from advtv_cvx.model.data.frames import frame_columns, index_names, is_default_index, order_by_name
from advtv_cvx.model.spaces.finite import Discretization, require_discretization
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.model.validation import finite_array


class Linear:
    """u(x) = w . x + b, to pass to the atoms in place of u. On samples it holds on all of R^d.

    For K classes ``w`` is d x K and ``b`` has K entries, in the order of ``space.classes``. For two
    classes ``w`` may be a vector and ``b`` a number. Like any u that stands for f = (1 - u, u), so
    the classes meet at u = 1/2. Both are arrays or affine expressions. A series or frame is read
    by its names, which are those of the data's columns and classes.

    Nothing keeps u in [0, 1], so the risks are means of 1 - f_k and no error rates. For the hinge
    and logistic losses, see ``worst_margin``. Against an infinite budget, the atoms are finite only
    if no move along it lowers a score. A problem that holds them constrains the signs of ``w`` so.
    """

    def __init__(self, w: Any, b: Any = 0.0) -> None:
        given_w, given_b = w, b
        w, b = _affine(w, "w"), _affine(b, "b")
        self._features, self._w_classes = index_names(given_w), _column_names(given_w, "w")
        self._b_classes = _column_names(given_b, "b") or index_names(given_b)
        if b.size == 1:  # one number for all classes
            self._b_classes = None
        if w.ndim > 2:
            raise ValueError(f"w has shape {w.shape}. It must be a vector, or features x classes.")
        self.w = w if w.ndim else cp.reshape(w, (1,), order="C")
        columns = self.w.shape[1:]
        if b.size == 1:
            self.b = cp.reshape(b, (), order="C") * np.ones(columns)
        elif b.shape in (columns, (1, *columns)):
            self.b = cp.reshape(b, columns, order="C")
        else:
            wanted = "a number, or have an entry for each column of w" if columns else "a number"
            raise ValueError(f"b has shape {b.shape}, and w {w.shape}. b must be {wanted}.")

    def by_class(self, space: Discretization, top: float = 1.0) -> "Linear":
        """With a column for each class of the space. A vector u stands for (top - u, u)."""
        w, b = self._in_order_of(space)
        if w.ndim == 2:
            return Linear(w, b)
        return Linear(cp.vstack([-w, w]).T, cp.hstack([top - b, b]))

    def at_nodes(self, space: Discretization) -> cp.Expression:
        """The values at the nodes, as a vector or as nodes x classes."""
        w, b = self._in_order_of(space)
        return space.nodes @ w + cp.reshape(b, (1, *b.shape), order="C")

    def at_home(self, space: Discretization) -> cp.Expression:
        """Each source's score without attack."""
        f, label = self.by_class(space), space.sources.label
        return _in_own_block(space) @ cp.vec(f.w, order="F") + f.b[label]

    def drops(self, space: Discretization) -> cp.Expression:
        """How far an attacker in R^d lowers each source's score, net of what it pays."""
        w = self.by_class(space).w
        return drops(space.adversary.linear_gain(space.data), w, cast(SampleSpace, space.original))

    def _in_order_of(self, space: Discretization) -> tuple[cp.Expression, cp.Expression]:
        """w and b, with any named features and classes in the order of the space's."""
        self._require_fit(require_discretization(space))
        w, b, classes = self.w, self.b, space.classes.tolist()
        if order := _named_order(self._features, space.data.columns, "w has the features"):
            w = w[order]
        if order := _named_order(self._w_classes, classes, "w has the classes"):
            w = w[:, order]
        if order := _named_order(self._b_classes, classes, "b has the classes"):
            b = b[order]
        return w, b

    def _require_fit(self, space: Discretization) -> None:
        require_numbers(space.data, "Linear")
        dimension, n_classes = space.data.dimension, space.n_classes
        if not dimension:
            raise ValueError(
                f"A linear function needs coordinates, and a {type(space.data).__name__} has none. "
                "With features for its nodes, pass u = features @ w + b to the atoms."
            )
        shapes: list[tuple[int, ...]] = [(dimension,)] if n_classes == 2 else []
        shapes.append((dimension, n_classes))
        if self.w.shape not in shapes:
            raise ValueError(
                f"w has shape {self.w.shape}, but the space has {dimension} features and "
                f"{n_classes} classes. It must have shape {' or '.join(map(str, shapes))}."
            )

    def __repr__(self) -> str:
        return f"Linear(w of shape {self.w.shape})"


def _affine(value: Any, name: str) -> cp.Expression:
    if not isinstance(value, cp.Expression):
        return cp.Constant(finite_array(value, name))
    if value.is_complex() or not value.is_affine():
        raise ValueError(f"{name} must be real and affine, unlike {value.name()}.")
    return value


def _column_names(value: Any, name: str) -> list[Any] | None:
    columns = frame_columns(value, name)
    return None if columns is None else list(columns)


def _named_order(
    names: list[Any] | None, known: list[Any] | None, subject: str
) -> list[int] | None:
    """None unless both sides have names."""
    if names is None or known is None or is_default_index(names, known):
        return None
    return order_by_name(names, known, subject)


def _in_own_block(space: Discretization) -> csr_array:
    """A row for each source and a block of columns for each class, with its point in its own."""
    points: Floats = space.original.nodes[space.sources.home]
    n_sources, dimension = points.shape
    columns = space.sources.label[:, None] * dimension + np.arange(dimension)
    starts = dimension * np.arange(n_sources + 1)
    shape = (n_sources, dimension * space.n_classes)
    return csr_array((points.ravel(), columns.ravel(), starts), shape=shape)
