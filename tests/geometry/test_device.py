"""The search on PyTorch's CPU device, and on a GPU where there is one."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_digits

import advtv_cvx as atv
from advtv_cvx.frontends.cli import main
from advtv_cvx.geometry.pairs.device.choice import chosen_device, searching_on
from advtv_cvx.geometry.pairs.search import close_pairs
from tests.geometry.awkward import LAYOUTS, assert_just_the_close_pairs, awkward
from tests.instances import NORMS

torch = pytest.importorskip("torch", reason="needs the 'torch' extra: run make test-torch")

from advtv_cvx.geometry.pairs.device import products, search  # noqa: E402


@pytest.fixture(params=["cpu:0", "cuda"] if torch.cuda.is_available() else ["cpu:0"])
def device(request):
    return request.param


@pytest.fixture
def multiplied(large_path, monkeypatch):
    """The shapes of the products, each of which is held to what CUDA accepts."""
    shapes, multiply = [], torch._int_mm

    def checked(left, right):
        assert left.dtype == right.dtype == torch.int8
        assert left.is_contiguous() and right.T.is_contiguous()
        assert all(side > 16 and side % 16 == 0 for side in (*left.shape, *right.shape))
        shapes.append((len(left), right.shape[1]))
        return multiply(left, right)

    monkeypatch.setattr(torch, "_int_mm", checked)
    monkeypatch.setattr(search, "exact_product", lambda _: products.in_integers)
    return shapes


def in_order(pairs):
    return np.column_stack(pairs)[np.lexsort((pairs.second, pairs.first))]


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_device_finds_the_very_same_pairs(multiplied, monkeypatch, device, layout, norm):
    for name, size in {"TILE": 100, "GATHERED": 50_000, "BATCH": 500, "TASK": 300}.items():
        monkeypatch.setattr(search, name, size)
    a, b, radius = awkward(layout, norm)
    with searching_on(device):
        pairs = close_pairs(a, b, radius, norm)
    assert len(multiplied) == 3 * 4 and max(map(max, multiplied)) == 128
    assert_just_the_close_pairs(pairs, a, b, radius, norm)
    assert np.array_equal(in_order(pairs), in_order(close_pairs(a, b, radius, norm)))


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize(("radius", "count"), [(1e-3, 0), (1e300, 7)])
def test_no_pair_and_every_pair(large_path, device, norm, radius, count):
    points = np.eye(8)
    with searching_on(device):
        assert len(close_pairs(points[:1], points[1:], radius, norm).first) == count


@pytest.mark.parametrize("norm", NORMS)
def test_coarse_settings_lose_no_pair_without_integer_products(
    large_path, monkeypatch, device, norm
):
    monkeypatch.setattr(search, "exact_product", lambda _: products.in_floats)
    a, b, radius = awkward("ties", norm)
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast(torch.device(device).type), searching_on(device):
            pairs = close_pairs(a, b, radius, norm)
    finally:
        torch.set_float32_matmul_precision(before)
    assert_just_the_close_pairs(pairs, a, b, radius, norm)


def test_a_product_that_is_missing_or_wrong_is_not_used(monkeypatch):
    def missing(left, right):
        raise NotImplementedError

    def saturating(left, right):
        return (left.int() @ right.int()).clamp(max=2**15)

    for multiply in (missing, saturating):
        monkeypatch.setattr(torch, "_int_mm", multiply)
        assert products.exact_product.__wrapped__(torch.device("cpu")) is products.in_floats


@pytest.mark.parametrize(
    "adversary",
    [
        atv.Ball(1),
        atv.Ball(4, norm="l1"),
        atv.Ball(6 / 16, norm="linf"),
        atv.Ball(0.25, norm="angle"),
        atv.Ball({0: 1.5, 1: 0.5, 2: 1, 3: 1}, fixed=[8]),
        atv.Box([(-0.5, 0.75)] * 64, attackers=[1, 3]),
        atv.TransportCost(2),
    ],
    ids=lambda adversary: repr(adversary)[:24],
)
def test_a_solve_gives_what_it_does_on_the_cpu(multiplied, device, adversary):
    X, y = load_digits(n_class=4, return_X_y=True)
    problems = [
        atv.AdversarialTraining(atv.Samples(X[:300] / 16, y[:300]), adversary) for _ in "ab"
    ]
    here = problems[0].solve()
    assert not multiplied
    there = problems[1].solve(device=torch.device(device))
    assert multiplied and there.certified and chosen_device() is None
    assert 0 < here.upper == pytest.approx(there.upper, abs=1e-6)
    assert np.array_equal(*(in_order(one.statement.space.conflicts.pairs) for one in problems))


def test_the_other_entry_points_take_a_device(multiplied, device, tmp_path):
    """Two rows of distinct classes meet, and no others, so one error in four is the least."""
    X, y = np.outer([0, 1, 5, 9], np.ones(9)), [0, 1, 0, 1]
    np.savez(tmp_path / "rows.npz", X=X, y=y)
    data = atv.Samples(X, y)
    for risk in (
        lambda: atv.risk_curve(data, [1, 2], device=device).upper[-1],
        lambda: atv.RobustClassifier(2, device=device).fit(X, y).risk_,
        lambda: atv.AdversarialTraining(data, atv.Ball(2)).solve_hard(device=device).risk,
    ):
        multiplied.clear()
        assert risk() == pytest.approx(1 / 4, abs=1e-6) and multiplied


@pytest.mark.parametrize("command", ["solve", "curve"])
def test_the_command_takes_a_device(command):
    def run(device):
        options = f"examples/iris.csv --label species --eps 0.5 --json --device {device}"
        return CliRunner().invoke(main, [command, *options.split()])

    result = run("cpu:0")
    assert result.exit_code == 0 and json.loads(result.stdout)
    result = run("nonesuch")
    assert result.exit_code == 2 and "--device is 'nonesuch'" in result.output


@pytest.mark.parametrize("name", ["cuda:99", "gpu", "meta", ""])
def test_a_device_that_does_not_work_is_refused_before_any_work(name):
    problem = atv.AdversarialTraining(atv.Samples([0, 1], [0, 1]), atv.Ball(1))
    with pytest.raises(ValueError, match=f"device is '{name}', which PyTorch .* cannot use here"):
        problem.solve(device=name, progress=pytest.fail)
    with pytest.raises(TypeError, match="device must be a name"):
        problem.solve(device=0)


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16", "uint8"])
def test_tensors_are_data(device, dtype):
    class Elsewhere(torch.Tensor):
        """Like one on a GPU, it must be asked for a copy on the CPU."""

        def __array__(self, *arguments, **options):
            raise TypeError("Use Tensor.cpu() first.")

    def tensor(values, dtype):
        made = torch.tensor(values, dtype=dtype, device=device).as_subclass(Elsewhere)
        return made.requires_grad_(made.is_floating_point())

    X, y = tensor([[0], [1], [5], [9]], getattr(torch, dtype)), tensor([0, 1, 0, 1], torch.int64)
    data = atv.Samples(X, y, tensor([2, 1, 1, 1], torch.float32))
    solution = atv.AdversarialTraining(data, atv.Ball(1)).solve(device=device)
    assert solution.upper == pytest.approx(1 / 5, abs=1e-6)
    assert solution.classifier.predict(X).tolist() == [0, 0, 0, 1]
    assert atv.RobustClassifier(0.25).fit(X, y).predict(X).tolist() == [0, 1, 0, 1]
