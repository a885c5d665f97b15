"""The two ways to run a kernel. ``_jit.py`` chooses between them."""
