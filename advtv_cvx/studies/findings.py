"""The slow parts of blame, kept while their solution lives, so that the report has them too."""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx.results.solution import TrainingSolution
from advtv_cvx.studies.nearest_class import distances_to_other_classes
from advtv_cvx.studies.opponents import Opponents, find_opponents

LOST = ("always", "sometimes", "never")
UNKNOWN = -1
LONGEST_KEPT = 10  # longer lists of opponents would hold on to too much memory


class Findings:
    """It does not refer to the solution itself, which could then never be freed."""

    def __init__(self, solution: TrainingSolution) -> None:
        self.statement, self.attack, self.upper = (
            solution.statement,
            solution.attack,
            solution.upper,
        )
        self._kept: Opponents | None = None

    @cached_property
    def lost(self) -> Ints | None:
        """Each source's index into ``LOST``: how many of its least and its largest score are 1."""
        statement = self.statement
        if not statement.has_hard_optimum or statement.space.n_classes != 2:
            return None
        from advtv_cvx.solvers.flow.extremes import Known, UnresolvedError, extreme_scores

        try:
            least, greatest = extreme_scores(statement, Known(self.attack, self.upper))
        except UnresolvedError:
            return np.full(len(statement.space.sources), UNKNOWN, dtype=np.int8)
        return (least + greatest).astype(np.int8)

    @cached_property
    def distances(self) -> Floats | None:
        """From each source to the nearest of another class."""
        space = self.statement.space
        closest = None if self._kept is None else self._kept.closest
        return distances_to_other_classes(space, np.arange(len(space.sources)), closest)

    def opponents(self, limit: int, wanted: Bools | None = None) -> Opponents:
        space = self.statement.space
        limit = min(limit, len(space.row_source))
        if self._kept is not None and limit <= self._kept.limit:
            return self._kept._replace(nearest=self._kept.nearest[:, :limit])
        found = find_opponents(space, limit, wanted)
        if wanted is None and limit <= LONGEST_KEPT:
            self._kept = found
        return found


_findings: WeakKeyDictionary[TrainingSolution, Findings] = WeakKeyDictionary()


def findings_of(solution: TrainingSolution) -> Findings:
    return _findings.setdefault(solution, Findings(solution))
