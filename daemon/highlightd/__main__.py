"""Entry point for `python -m highlightd`."""

import sys

from highlightd.cli.main import main

sys.exit(main())
