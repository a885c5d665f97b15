"""The HTML report, and the displays in a notebook."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits

import advtv_cvx as atv
from advtv_cvx.frontends import wording
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.caps import Cap
from advtv_cvx.model.data.base import NodeData

SCRIPT = "<script>document.title='ran'</script>"
IMAGE = '"><img src=x onerror=alert(1)>'
PAIR = atv.Samples([0, 1], [0, 1], [1, 3])
GRID = atv.Grid([[3, 1, 0, 0], [0, 1, 1, 2]])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    def assert_inert(self):
        assert not self.tags & {"script", "link", "iframe"}
        assert all(source.startswith("data:image/png;base64,") for source in self.sources)


def solve(data, adversary, **options):
    return atv.AdversarialTraining(data, adversary, **options).solve()


@pytest.fixture
def report(tmp_path):
    def written(solution, **options):
        atv.write_report(solution, tmp_path / "report.html", **options)
        return Page((tmp_path / "report.html").read_text("utf-8"))

    return written


@pytest.fixture(scope="module")
def marked_up():
    X = pd.DataFrame({SCRIPT: [0, 1, 5], "$x^$\x1b[31m": [0, 0, 1]})
    data = atv.Samples(X, [IMAGE, SCRIPT, SCRIPT])
    return solve(data, atv.Ball(1), constraints=[atv.MaxClassError(IMAGE, 0.5)])


def test_breast_cancer(report):
    X, y = load_breast_cancer(return_X_y=True)
    page = report(solve(atv.Samples((X - X.mean(0)) / X.std(0), y), atv.Ball(1.5)))
    assert "least error under attack of any classifier is 6.678" in page.text  # 38 / 569
    assert "That is 38 of the 569 rows." in page.text
    assert "always answering 1, the largest class, has an error of 37.26%" in page.text  # 212 / 569
    assert (
        "Of the 30 columns" in page.text and "24 columns" in page.text and "can meet" in page.text
    )
    assert "every optimal classifier: 33. By some: 10." in page.text
    assert "population's floor is at least 1.54%" in page.text
    assert "Certified" in page.text and "duality gap" in page.text


def test_a_table_with_an_honest_class(tmp_path):
    columns = {"age": [30, 32, 33, 50, 51, 52], SCRIPT: [IMAGE] * 3 + ["$x^$"] * 3}
    X = pd.DataFrame(columns, pd.Index(list("uvwxyz"), name=IMAGE))
    data = atv.Samples(X, ["bad", "good", "good", "bad", "bad", "good"])
    solution = solve(data, atv.Box({"age": (0, 3)}, attackers="bad"))
    atv.write_report(solution, tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text("utf-8")
    page = Page(html)
    page.assert_inert()
    assert len(page.sources) == 2
    assert "raise 'age' by up to 3. No other column can change. Only what is labelled" in page.text
    assert "norm" not in html.partition("<h1>")[2].partition("<figure>")[0]
    assert "<td></td><td>0</td><td>u</td><td>bad</td><td>30</td>" in html
    assert "<td>can imitate</td><td>1</td><td>v</td><td>good</td><td><mark>32</mark></td>" in html
    assert "<td></td><td>5</td><td>z</td><td>good</td><td>52</td><td>$x^$</td>" in html
    assert (
        "<td>can be imitated by</td><td>4</td><td>y</td><td>bad</td><td><mark>51</mark></td>"
        "<td>$x^$</td>" in html
    )


def test_values_that_differ_do_not_look_equal(report):
    data = atv.Samples([[1.0000001, 250000.5], [1.0000002, 0.123456]], [0, 1], [1, 2])
    text = report(solve(data, atv.Ball(1e6))).text
    assert "1.0000001250000" in text and "1.00000020.1235" in text


@pytest.mark.parametrize(
    ("lower", "upper", "words"),
    [
        (0.0884999, 0.0885001, "is 8.85%."),
        (0.0999999, 0.1000001, "is 10%."),
        (0.1231, 0.1234, "is 12.3%."),
        (0, 1e-9, "is 0%."),
        (0, 0.004, "at least 0%."),  # a loose tolerance determines no digit
        (0.0961, 0.14, "at least 9.61%."),
    ],
)
def test_the_headline_has_the_digits_that_the_bracket_determines(lower, upper, words):
    solution = replace(solve(PAIR, atv.Ball(1)), certificate=atv.Certificate(lower, upper, ()))
    assert wording.about_bounds(solution, 3)[0].endswith(words)


def test_images_are_recognised_and_tables_are_not(report):
    X, y = load_digits(return_X_y=True)
    table = np.random.default_rng(0).normal(size=(60, 64))
    images = report(solve(atv.Samples(X[:60] / 16, y[:60]), atv.Ball(1.2))).text
    assert "every image" in images and "Where the errors lie" not in images
    rows = report(solve(atv.Samples(table, y[:60] % 2), atv.Ball(4.5))).text
    assert "every image" not in rows and "Where the errors lie" in rows


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: solve(PAIR, atv.Ball(0.1)), "No point is lost"),
        (lambda: solve(PAIR, atv.Ball(1), loss="cross_entropy"), "classifier is 0.5623"),
        (lambda: solve(PAIR, atv.TransportCost(2)), "less what the attacker pays"),
        (lambda: solve(GRID, atv.Ball(1), tv_weight=0.5), "plus 0.5 times the total variation"),
        (lambda: solve(atv.Grid([[2, 0], [0, 1]], 1, 6.25), atv.Ball(1)), "7.25"),
        (lambda: solve(atv.MetricSpace(1 - np.eye(3), np.eye(3)), atv.Ball(1)), "is 66.6667%"),
        (lambda: atv.AdversarialTraining(PAIR, atv.Ball(1)).solve_hard(), "hard classifier that"),
        (lambda: atv.Denoising(GRID, atv.Ball(1), [0, 1, 0, 1], 0.1).solve(), "denoising"),
    ],
)
def test_every_kind_of_solution(report, make, words):
    assert words in report(make()).text


class Ring(NodeData):
    """Six nodes on a circle, with the classes on opposite ones."""

    classes = np.array(["north", "south"])
    masses = np.array([[0.75, 0, 0, 0, 0, 0], [0, 0, 0, 0.25, 0, 0]])

    def distance_table(self, norm, within):
        steps = np.abs(np.arange(6)[:, None] - np.arange(6))
        return np.minimum(steps, 6 - steps).astype(float)


class Anywhere(Adversary):
    norm, has_costs = None, False

    def on_nodes(self, data, ties, margin):
        return data.neighbourhood(np.ones((data.n_nodes, data.n_nodes), dtype=bool), None)


class MaxError(Cap):
    limit, is_under_attack = 0.5, True

    def weights(self, space):
        return space.sources.mass


def test_kinds_from_outside_the_package_get_a_report(report):
    assert "Data: a space of 6 nodes, 2 classes: north (75.0%), south (25.0%)" in (
        report(solve(Ring(), atv.Ball(2))).text
    )
    text = report(solve(Ring(), Anywhere(), constraints=[MaxError()])).text
    assert "as Anywhere allows" in text and "a weighted error under attack is at most 0.5" in text
    assert "is 25%." in text  # the lighter class is lost


def test_an_open_bracket_is_not_called_optimal(report):
    solution = solve(PAIR, atv.Ball(1))
    certificate = atv.Certificate(0.125, np.inf, (atv.Check("duality gap", np.inf, 1e-6),))
    text = report(replace(solution, certificate=certificate)).text
    assert "least 12.5%" in text and "NOT certified" in text and "That is" not in text


def test_notes_stand_before_the_details(report):
    solution = solve(PAIR, atv.Ball(1))
    noted = replace(solution, certificate=replace(solution.certificate, notes=("Only nodes.",)))
    page = report(noted, notes=[SCRIPT])
    page.assert_inert()
    assert page.text.index("Only nodes.") < page.text.index(SCRIPT) < page.text.index("Classes")


def test_users_text_stays_text(report, marked_up):
    page = report(marked_up, title=SCRIPT)
    page.assert_inert()
    assert len(page.sources) == 1
    assert SCRIPT in page.text and IMAGE in page.text and "\x1b" not in page.text


def test_notebook_displays_escape(marked_up):
    certificate = atv.Certificate(0, 1, (atv.Check(SCRIPT, 0, 1),), notes=(IMAGE,))
    for shown in (certificate, replace(marked_up, certificate=certificate, solver=SCRIPT)):
        page = Page(shown._repr_html_())
        page.assert_inert()
        assert SCRIPT in page.text and IMAGE in page.text


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_in_a_browser(tmp_path, marked_up):
    atv.write_report(marked_up, tmp_path / "report.html", title="untouched")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    command = ["chromium", *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "report.html").as_uri()]
    html = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert "<title>untouched</title>" in html and SCRIPT in Page(html).text
    Page(html).assert_inert()


def test_a_report_that_is_short_of_time_says_what_it_lacks(tmp_path):
    solution, path = solve(PAIR, atv.Ball(1)), tmp_path / "report.html"
    assert atv.write_report(solution, path, time_limit=0) == ["pictures", "worst points"]
    page = Page(path.read_text("utf-8"))
    assert "Left out: pictures, worst points." in page.text and not page.sources
    assert "any classifier is 25%" in page.text and "Certificate" in page.text
    assert atv.write_report(solution, path, time_limit=600) == []
    assert "Left out" not in path.read_text("utf-8")


def test_missing_extra_is_named(report, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(ImportError, match=r"pip install .*\[plot\]"):
        report(solve(PAIR, atv.Ball(1)))
