"""The lowest error that any classifier can reach on real data under attack, with its proof."""

from problems import breast_cancer

problem = breast_cancer.problem(eps=1.5)
print(f"Data: {breast_cancer.CREDIT}.")
print(f"{problem.data}, standardised. The attacker moves each point by up to 1.5 in l2.\n")

solution = problem.solve("CLARABEL")
n = len(problem.data.X)
print(solution.certificate)
print(f"\nEvery classifier loses at least {solution.lower * n:.2f} of the {n} points,")
print(f"and the one that {solution.solver} found loses at most {solution.upper * n:.2f}.")
if not solution.certified:
    raise SystemExit(1)
