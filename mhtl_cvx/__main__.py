"""`python -m mhtl_cvx`."""

import sys

from mhtl_cvx.cli import main

if __name__ == "__main__":
    sys.exit(main())
