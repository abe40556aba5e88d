"""`python -m pixel_adapt`."""

import os
import sys

# `-m` makes the working folder importable, and it may be one that someone sent.
if sys.path[0] == os.getcwd():
    del sys.path[0]

from pixel_adapt.cli.app import main

main()
