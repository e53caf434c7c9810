"""`python -m proofs_check`."""

import sys

from proofs_check.common.command import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
