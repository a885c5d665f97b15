"""What holds of ``device`` with or without PyTorch."""

import sys

import pytest

import advtv_cvx as atv


def test_only_the_default_does_without_pytorch(large_path, monkeypatch):
    problem = atv.AdversarialTraining(atv.Samples([[0] * 9, [1] * 9], [0, 1]), atv.Ball(2))
    monkeypatch.setattr("advtv_cvx._extras.import_module", _without_pytorch)
    with pytest.raises(ImportError, match=r'needs torch.*pip install "\.\[torch\]"'):
        problem.solve(device="cuda", progress=pytest.fail)
    assert problem.solve(device="cpu").upper == pytest.approx(0.5, abs=1e-6)


def _without_pytorch(name):
    if name == "torch":
        raise ModuleNotFoundError(name)
    return sys.modules[name]
