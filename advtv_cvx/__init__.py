"""Exact, certified adversarial training, through a nonlocal total variation atom for CVXPY."""

import lazy_loader

__version__ = "0.1.0"

# The public names are listed in __init__.pyi, and imported on first use: checking a file or
# printing help must not wait for CVXPY.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
