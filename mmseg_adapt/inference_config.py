"""A run's model as a config that stock MMSegmentation loads."""

from pathlib import Path

from mmengine.config import Config

from mmseg_adapt.config_history import lookup
from mmseg_adapt.pipelines import step_name, without_labels

INFERENCE_NAME = "inference.py"
OUR_READER = "LoadUprightImage"
REFINEMENT_NOTE = """\
# This is the network alone. The run's scores include steps for exposure and colour that stock MMSegmentation lacks.
# To keep them, set model.type to 'SkySegmentor' and add custom_imports = dict(imports=['mmseg_adapt']).
"""


def inference_config(cfg: Config, weights: Path) -> str:
    """For `init_model(config, checkpoint)` and `inference_model`. The checkpoint holds the class names."""
    steps = [{"type": "LoadImageFromFile"} if step_name(one) == OUR_READER else one for one in cfg.test_pipeline]
    values = {"model": cfg.model, "test_pipeline": without_labels(steps), "load_from": str(weights.absolute())}
    imports = lookup(cfg, "custom_imports.imports") or []
    if own := [name for name in ([imports] if isinstance(imports, str) else imports) if name != "mmseg_adapt"]:
        values["custom_imports"] = {"imports": own}
    if is_refined := cfg.model.type == "SkySegmentor":
        values["model"] = {**cfg.model, "type": "EncoderDecoder"}
    return REFINEMENT_NOTE * is_refined + Config(values | {"default_scope": "mmseg"}).pretty_text
