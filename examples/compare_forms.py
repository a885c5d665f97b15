"""One problem four ways: primal and dual, with lazy rows and with every arc."""

import advtv_cvx as atv
from problems import moons_grid

problems = {"moons grid 20": moons_grid.problem(20, 2)}
print(atv.compare(problems, ["CLARABEL", "HIGHS"], forms=["primal", "dual"], lazy=[True, False]))
