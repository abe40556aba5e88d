"""Detectron2 under `torchrun`, on CPUs too. Its own launcher and DDP wrapper demand CUDA."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from detectron2.engine import defaults


@contextmanager
def ddp_on_any_device() -> Iterator[None]:
    """DefaultTrainer names a GPU to DDP. With no name, DDP takes the model's own device."""
    stock = defaults.create_ddp_model
    # An FPN level that no head reads gets no gradient.
    defaults.create_ddp_model = partial(stock, device_ids=None, find_unused_parameters=True)
    try:
        yield
    finally:
        defaults.create_ddp_model = stock
