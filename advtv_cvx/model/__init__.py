"""Data, adversaries, problem statements, classifiers and attacks."""
