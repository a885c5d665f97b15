"""The ``advtv`` command. Only its ``jobs`` import anything slow."""

from advtv_cvx.frontends.cli.commands import main

__all__ = ["main"]
