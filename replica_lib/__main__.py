"""`python -m replica_lib` is the command `replica`."""

import sys

from replica_lib._cli.main import main

if __name__ == "__main__":
    sys.exit(main())
