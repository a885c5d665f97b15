"""Repair, the two bounds and the checks. Nothing here takes a solver's word."""
