"""How the adapted scenario trains. docs/training.md gives the reasons."""

import numpy as np

RECIPES = ("default", "plain")
"""`plain` is the paper's: every image goes through the adapter, and nothing else changes. The oracle always uses it."""

CLEAN_SHARE = 0.15


def stays_clean(share: float) -> bool:
    """Whether this image skips the adapter. A share of 0 takes no draw, so it leaves a seeded run as it is."""
    return share > 0 and np.random.random() < share
