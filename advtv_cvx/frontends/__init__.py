"""The command, data files, plots, the report and scikit-learn."""
