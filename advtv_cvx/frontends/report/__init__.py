"""One self-contained HTML page about a solution."""

from advtv_cvx.frontends.report.page import POPULATION_DELTA, Page, pages, write_report

__all__ = ["POPULATION_DELTA", "Page", "pages", "write_report"]
