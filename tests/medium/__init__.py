"""Medium-sized instances for the stress run, which reach the paths of large problems."""
