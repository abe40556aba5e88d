"""Ending on averaged weights."""

from mmengine.hooks import EMAHook
from mmengine.runner import Runner

AVERAGED_SHARE = 0.1  # of the iterations


def start_averaging(runner: Runner, iterations: int) -> None:
    """The norms' statistics are averaged too. A config's own EMAHook is left to do the job."""
    if not any(isinstance(hook, EMAHook) for hook in runner.hooks):
        momentum = min(1 / (AVERAGED_SHARE * iterations), 0.99)
        runner.register_hook(EMAHook("MomentumAnnealingEMA", momentum=momentum, gamma=1, update_buffers=True))


def take_averaged_weights(runner: Runner) -> None:
    """Into the model, as before a test, if any were kept."""
    for hook in runner.hooks:
        if isinstance(hook, EMAHook):
            hook.before_test_epoch(runner)
