"""Boxes, honest classes and the like, against brute force: the oracle, instances and promises."""
