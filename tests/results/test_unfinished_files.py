"""A solution that was stopped early opens with the bracket that it had."""

import numpy as np
import pytest

import advtv_cvx as atv
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.repair import repair_classifier


@pytest.mark.parametrize("n_classes", [3, 5, 7])
def test_a_score_that_was_raised_from_zero_is_not_raised_again(n_classes):
    data = atv.Samples(np.arange(n_classes), np.arange(n_classes))
    statement = atv.AdversarialTraining(data, atv.Ball(0.5), loss="cross_entropy").statement
    once, _ = repair_classifier(statement, Candidate(scores=np.eye(n_classes)[0]))
    twice, _ = repair_classifier(statement, Candidate(scores=once.scores))
    assert once.scores.min() > 0 and np.array_equal(once.scores, twice.scores)
