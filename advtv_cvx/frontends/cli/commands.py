"""The ``advtv`` command: its options and help. The work, and its imports, are in ``jobs``."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from advtv_cvx import __version__
from advtv_cvx.frontends.cli import options as opt
from advtv_cvx.frontends.cli import solver_settings, values
from advtv_cvx.frontends.cli.shell import RememberingGroup
from advtv_cvx.frontends.cli.terminal import CERTIFIED, NOT_CERTIFIED, BadInput, in_command_words


def _run(name: str, options: dict[str, Any]) -> None:
    """Import the job of that name, run it, and exit."""
    from advtv_cvx._memory_limit import as_one_job, memory_limit_if_given
    from advtv_cvx.frontends.cli.request import Request

    job = import_module(f"{__package__}.jobs.{name}")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may not fit the console's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with memory_limit_if_given(options["memory_limit"]), as_one_job():
            certified = job.run(Request(**options))
    except BrokenPipeError:
        raise  # click ends quietly
    except (ValueError, OSError, ImportError) as error:
        raise BadInput(in_command_words(error)) from None
    except MemoryError:
        raise BadInput("Out of memory. Use fewer rows or columns, or a smaller eps.") from None
    raise SystemExit(CERTIFIED if certified else NOT_CERTIFIED)


@click.group(
    cls=RememberingGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="advtv")
def main() -> None:
    """The lowest error that any classifier can reach under attack, with a certificate.

    Data is text such as CSV, or XLSX, ARFF, LIBSVM, Parquet or NPZ. The exit status is 0 if the
    answer is certified, 1 if it is not, and 2 for bad input. It is 3 if the answer is certified
    but a file, or part of the report, was left out.

    \b
    Examples:
      advtv solve examples/iris.csv --label species --eps 0.5 --out iris.advtv
      advtv verify iris.advtv --data examples/iris.csv
      advtv curve examples/iris.csv --label species --norm linf
      advtv eps examples/iris.csv --label species --risk 0.05
      advtv compare examples/iris.csv --label species --eps 0.5 --solver CLARABEL,SCS
    """


@main.command(short_help="Find the lowest error under one attack.")
@click.argument("file", type=opt.INPUT)
@opt.label
@opt.option(
    "--eps",
    "E",
    values.radius,
    "How far the attacker may move a point: 0.3, or 8/255. Or LABEL=E, once for each class.",
    multiple=True,
)
@opt.together(opt.attacker, opt.model, opt.solver, opt.device, opt.effort, opt.memory, opt.as_json)
@opt.output("--out", "FILE", "Save the solution, for advtv verify.")
@opt.output("--report", "FILE.html", "Write a page with the answer, plots and the worst points.")
@opt.output("--blame", "FILE.csv", "Write each point's score and its conflicts.")
@opt.output("--attack", "FILE.csv", "Write which row becomes what, in the file's own units.")
@opt.option(
    "--population",
    "DELTA",
    values.positive,
    "Also bound the population's optimum from below, with confidence 1 - DELTA.",
)
@opt.reading
def solve(**options: Any) -> None:
    """Find the lowest error that any classifier can reach on FILE under attack.

    FILE is text such as CSV, or XLSX, ARFF or Parquet, with a --label column; or LIBSVM. Any of
    these may be compressed. Or it is NPZ with the arrays X and y, or with the densities of a grid.
    Ctrl-C prints, and saves to --out, the best true bracket so far. --time-limit is for the whole
    command, and the solve leaves a quarter of it for --report, --blame and --attack.

    \b
    Examples:
      advtv solve examples/iris.csv --label species --eps 0.5
      advtv solve loans.csv --label risk --attacker bad --budget months=-12:0 --budget job=any
      advtv solve digits.npz --classes 3,7 --scale 255 --norm linf --eps 8/255 --json
      advtv solve cancer.csv --label diagnosis --drop id --scale standard --eps 1.5 \\
          --max-class-error malignant=0.05 --report cancer.html --out cancer.advtv
    """
    _run("solve", options)


@main.command(short_help="Find the lowest error at many radii.")
@click.argument("file", type=opt.INPUT)
@opt.label
@opt.option(
    "--eps",
    "RADII",
    values.radii,
    "As 0.1,0.2,0.4 or START:STOP:COUNT. Default: 12 radii that cover the rise. With --budget, or "
    "with --eps LABEL=E for each class, these are factors on those.",
    multiple=True,
)
@opt.together(opt.attacker, opt.solver, opt.device, opt.effort, opt.memory, opt.as_json)
@opt.output("--csv", "FILE.csv", "Write the table.")
@opt.output("--plot", "FILE.png", "Draw the curve, as PNG, SVG or PDF.")
@opt.reading
def curve(**options: Any) -> None:
    """Find the lowest error on FILE as the attacker's radius grows.

    Ctrl-C prints the radii that are finished.

    \b
    Examples:
      advtv curve examples/iris.csv --label species
      advtv curve examples/iris.csv --label species --norm linf --eps 0:0.5:11 --plot curve.png
    """
    _run("curve", options)


@main.command(short_help="Find how far apart the classes are, and the largest eps for a risk.")
@click.argument("file", type=opt.INPUT)
@opt.together(opt.label, opt.norm)
@opt.option(
    "--risk", "R", values.number, "A share of errors, such as 0.05. Repeatable.", multiple=True
)
@opt.option("--time-limit", "SECONDS", values.number, "For each risk; the bracket stays true.")
@opt.together(opt.memory, opt.as_json, opt.reading)
def eps(**options: Any) -> None:
    """Help to choose a radius for FILE.

    It prints the least distance between two classes: below half of that, no error is forced. For
    each --risk, it brackets the largest eps at which some classifier errs no more often.

    \b
    Examples:
      advtv eps examples/iris.csv --label species --risk 0.05 --risk 0.2
    """
    plain_ball = dict.fromkeys(["eps", "budgets", "attackers", "fixed", "bounds"], ())
    _run("eps", options | plain_ball | {"is_open": False})


@main.command(short_help="Compare solvers on the same problems.")
@click.argument("file", type=opt.INPUT)
@opt.label
@opt.option(
    "--eps",
    "RADII",
    values.radii,
    "A problem for each radius: 0.1,0.2. Or LABEL=E, once for each class.",
    multiple=True,
)
@opt.together(opt.attacker, opt.model)
@opt.option(
    "--solver",
    "A,B,...",
    solver_settings.settings,
    "The solvers to compare, each as NAME or LABEL=NAME:OPTION=VALUE:... Repeatable. "
    f"Default: {opt.DEFAULT_SOLVERS}.",
    multiple=True,
    default=[opt.DEFAULT_SOLVERS],
)
@opt.option("--repeats", "N", click.IntRange(1), "Give the median of N runs.", default=1)
@opt.choice("--form", ["primal", "dual", "both"], "Default: primal.", default="primal")
@opt.choice("--rows", ["lazy", "complete", "both"], "Default: lazy.", default="lazy")
@opt.option("--memory-limit", "MB", values.positive, "Refuse or stop a run that takes more.")
@opt.together(opt.effort, opt.as_json)
@opt.output("--csv", "FILE.csv", "Write the table.")
@opt.output("--markdown", "FILE.md", "Write the table for a paper, as Markdown.")
@opt.output("--latex", "FILE.tex", "Write the table for a paper, as LaTeX with booktabs.")
@opt.output("--plot", "FILE.png", "Draw the performance profile, as PNG, SVG or PDF.")
@opt.output("--plot-history", "FILE.png", "Draw the gap against time, at the last radius.")
@opt.output("--plot-scaling", "FILE.png", "Draw the time against the radius.")
@opt.reading
def compare(**options: Any) -> None:
    """Time solvers on FILE, and set what each claims beside its verified bounds.

    A solver that fails, hangs or refuses the problem is a row of the table. The exit status is 0
    if every problem was certified by some solver. Ctrl-C prints and writes the finished rows.

    \b
    Examples:
      advtv compare examples/iris.csv --label species --eps 0.25,0.5
      advtv compare grid.npz --eps 0.1 --solver SCS,HIGHS --form both --time-limit 60 --csv runs.csv
      advtv compare grid.npz --eps 0.1 --repeats 5 --latex runs.tex \\
          --solver primal_dual+CLARABEL,loose=SCS:eps_abs=1e-3:eps_rel=1e-3 \\
          --solver pdlp=HIGHS:highs_options.solver=pdlp
    """
    _run("compare", options)


@main.command(short_help="Recheck a saved solution, with no solver.")
@click.argument("file", type=opt.INPUT)
@opt.option("--data", "FILE", opt.INPUT, "Also check that the solution is about this data file.")
@opt.option("--tol", "GAP", values.positive, "The gap to accept. Default: the file's, up to 1e-6.")
@opt.option("--time-limit", "SECONDS", values.number, "Then settle for a weaker upper bound.")
@opt.together(opt.memory, opt.as_json, opt.label, opt.reading)
def verify(**options: Any) -> None:
    """Recompute the bounds and the certificate of a saved solution from the data that it holds.

    The --data file is read as advtv solve read it, unless --label or the options after it say
    otherwise. The exit status is 0 only if every check passes.

    \b
    Examples:
      advtv verify iris.advtv
      advtv verify iris.advtv --data examples/iris.csv --json
    """
    _run("verify", options)
