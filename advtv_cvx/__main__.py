"""``python -m advtv_cvx`` is the ``advtv`` command."""

from advtv_cvx.frontends.cli import main

if __name__ == "__main__":
    main()
