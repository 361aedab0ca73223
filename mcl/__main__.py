"""`python -m mcl`."""

import sys

from mcl.shell.cli import main

sys.exit(main())
