"""What push-relabel asks of a finder.

Vertices lie in layers, and arcs lead to later layers. A finder answers ``find`` from an index of
the labels that ``note_relabel`` keeps up to date. An index sorts labels into a few buckets, which
is enough to skip most vertices, because neighbours have similar labels.
"""

from typing import Any, NamedTuple

from advtv_cvx._arrays import Ints
from advtv_cvx._jit import by_class, inlined

Finder = Any
ABSENT, UNSEEN = -1, -2  # labels: out of the problem, and not yet reached by a search
FORWARD, BACKWARD = 0, 1
NOBODY = -1  # in place of a vertex
FRESH = 0  # the cursor of a search that has not begun

LABEL_PERIOD = 8  # labels this far apart share a bucket; a power of two
UNSEEN_BUCKET = LABEL_PERIOD
N_BUCKETS = LABEL_PERIOD + 1


class Query(NamedTuple):
    """Which neighbour of this vertex, along the arcs or against them, has this label?"""

    vertex: int
    layer: int  # of the vertex
    way: int
    label: int


@inlined
def bucket_of(label: int) -> int:
    return UNSEEN_BUCKET if label == UNSEEN else label & (LABEL_PERIOD - 1)


@by_class
def find(finder: Finder, labels: Ints, query: Query, cursor: int) -> tuple[int, int]:
    """Such a neighbour, or NOBODY, and a cursor from which to search on."""
    raise NotImplementedError("A finder needs a method find.")


@by_class
def note_relabel(finder: Finder, labels: Ints, vertex: int, old: int) -> None:
    """Note that a vertex's label is no longer ``old``. A finder with no index needs no method."""
