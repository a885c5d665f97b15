"""``advtv eps``."""

from collections.abc import Callable
from functools import partial
from typing import Any

from advtv_cvx._progress_bar import ProgressBar
from advtv_cvx._text_table import TextTable
from advtv_cvx.certificates.certificate import round_text
from advtv_cvx.formulations.continuum import Bracket
from advtv_cvx.frontends.cli import summary
from advtv_cvx.frontends.cli.background import run_in_child
from advtv_cvx.frontends.cli.request import Request
from advtv_cvx.model.data.base import Data
from advtv_cvx.studies.which_eps import largest_eps, separation

DIGITS = 4


def run(request: Request) -> bool:
    dataset = request.dataset()
    ball, risks = request.attacker.limited(dataset), list(dict.fromkeys(request.risk))
    work = partial(_figures, dataset.data, request.norm, risks, request.time_limit)
    found: list[Any] = []
    with ProgressBar("searching") as bar:
        ending = run_in_child(work, [dataset.data], found.append, bar.draw)
    remarks = ending.explain(has_answer=bool(found))
    apart, *brackets = found
    finished = list(zip(risks, brackets, strict=False))
    printout = summary.about_data(dataset.data, dataset.notes, ball)
    in_norm = f" in {ball.distance_name}" if dataset.data.dimension else ""
    printout.add_figures(["", f"The least distance between two classes{in_norm} is {apart:.6g}."])
    if finished:
        printout.add_figures(["", *_table(finished).lines()])
    printout.warn(remarks)
    record = {
        "separation": apart,
        "norm": ball.distance_name,
        "largest_eps": [{"risk": risk} | bracket._asdict() for risk, bracket in finished],
        "interrupted": ending.interrupted,
        "data": dataset.data.record(),
    }
    printout.show(record, as_json=request.as_json)
    return not remarks


def _figures(
    data: Data,
    norm: str | None,
    risks: list[float],
    time_limit: float | None,
    progress: Callable[[float | Bracket], object],
) -> None:
    progress(separation(data, norm))
    for risk in risks:
        progress(largest_eps(data, risk, norm, time_limit=time_limit))


def _table(finished: list[tuple[float, Bracket]]) -> TextTable:
    rows = [
        (f"{risk:g}", round_text(lower, DIGITS, up=False), round_text(upper, DIGITS, up=True))
        for risk, (lower, upper) in finished
    ]
    return TextTable(("floor at most", "largest eps from", "to"), rows)
