"""Solution files, whose format is described in docs/solution-files.md.

Only ``solution_file``, which reads them, knows the classes of solutions. The rest lies below those.
"""
