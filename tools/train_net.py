#!/usr/bin/env python
"""Train or evaluate Mask R-CNN in a baseline, oracle or adapted scenario."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    try:
        from pixel_adapt.experiments.runs.launcher import import_for_good
        from pixel_adapt.io.cache import replace_missing_home

        replace_missing_home()
        import_for_good("d2_adapt")
        from d2_adapt.train import main
    except ModuleNotFoundError as error:
        sys.exit(f"Error: {error}. Run `make env` and use .conda/bin/python, or see docs/install.md.")
    main()
