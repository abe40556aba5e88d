"""What MMEngine's config keys mean to a run."""

import inspect

from mmengine.runner import Runner

from mmseg_adapt.length import MAX_EPOCHS, MAX_ITERS
from pixel_adapt.experiments.runs.identity import ConfigKeys

VALID_REGION = "the valid region"
SCHEDULE_LENGTH = "the iterations that the schedule was written for"  # absent unless the run was made longer

RUNNER_KEYS = (
    *(name for name in inspect.signature(Runner).parameters if name != "cfg"),
    # The Runner reads these from its config.
    *("model_wrapper_cfg", "find_unused_parameters", "sync_bn"),
    *("compile", "activation_checkpointing", "efficient_conv_bn_eval"),
)
# Every other key is a config's own variable.
USED_KEYS = ("adapt", "train_pipeline", "test_pipeline", *RUNNER_KEYS)

# The Runner adds these unless a config sets them to None.
DEFAULT_HOOKS = {
    "runtime_info": {"type": "RuntimeInfoHook"},
    "timer": {"type": "IterTimerHook"},
    "sampler_seed": {"type": "DistSamplerSeedHook"},
    "logger": {"type": "LoggerHook"},
    "param_scheduler": {"type": "ParamSchedulerHook"},
    "checkpoint": {"type": "CheckpointHook"},
}

KEYS = ConfigKeys(
    folder="work_dir",
    weights="load_from",
    iterations=MAX_ITERS,
    ignored=(
        *("default_scope", "env_cfg", "log_", "visualizer", "experiment_name", "launcher", "resume"),
        *("val_", "test_dataloader", "test_cfg.type", "test_cfg._", "train_cfg.type", "train_cfg.val_"),
        "train_cfg.dynamic_intervals",
        *(f"default_hooks.{name}" for name in ("runtime_info", "timer", "logger", "checkpoint", "visualization")),
        *(f"train_dataloader.{key}" for key in ("dataset", "num_workers", "persistent_workers", "pin_memory")),
        *(f"adapt.{key}" for key in ("device", "preview_interval", "scenario", "recipe", "adapter", "method")),
        *(f"adapt.{key}" for key in ("keep_clean", "preset", "settings", "minutes", "data_root", "source.", "target.")),
    ),
    testing=("test_pipeline", "test_cfg", "test_evaluator", "adapt.train_baseline", VALID_REGION),
    schedule=(MAX_EPOCHS, "param_scheduler", SCHEDULE_LENGTH),
)
