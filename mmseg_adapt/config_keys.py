"""What MMEngine's config keys mean to a run."""

from pixel_adapt.experiments.runs.identity import ConfigKeys

VALID_REGION = "the valid region"

KEYS = ConfigKeys(
    folder="work_dir",
    weights="load_from",
    iterations="train_cfg.max_iters",
    ignored=(
        *("default_scope", "default_hooks", "env_cfg", "log_", "visualizer", "experiment_name", "launcher", "resume"),
        *("val_", "test_dataloader", "test_cfg", "test_evaluator", "train_cfg.type", "train_cfg.val_"),
        *(f"train_dataloader.{key}" for key in ("dataset", "num_workers", "persistent_workers", "pin_memory")),
        *(f"adapt.{key}" for key in ("device", "preview_interval", "scenario", "recipe", "adapter", "method")),
        *(f"adapt.{key}" for key in ("preset", "settings", "minutes", "data_root", "source.", "target.")),
    ),
    testing=("test_pipeline", "adapt.train_baseline", VALID_REGION),
    schedule=(),
)
