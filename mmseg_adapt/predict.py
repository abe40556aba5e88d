"""The MMSegmentation side of `pixel-adapt predict`: masks, overlays and cloud cover for new images."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mmseg_adapt.host import quiet_host
from mmseg_adapt.stored_config import no_imports_by_name
from mmseg_adapt.stored_run import StoredRun
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.prediction import Prediction, PredictOptions, Sample, predict_command
from pixel_adapt.experiments.skies.cover import CoverPrediction
from pixel_adapt.io.class_masks import IGNORE, write_classes
from pixel_adapt.io.masks import region_for
from pixel_adapt.io.pictures import class_overlay
from pixel_adapt.metrics.cloud_cover import cloud_numbers
from pixel_adapt.runtime import console


@no_imports_by_name()
def predict(
    run_dir: Path, source: Path, output: Path, mask: Path | None = None, options: PredictOptions | None = None
) -> None:
    """Segment images with a finished run's model and its baseline, and measure the cloud cover of skies.

    Args:
        run_dir: The run's folder. It is read as data.
        source: An image, a folder of them, or a video.
        output: Gets `masks/`, `baseline_masks/`, `overlays/` and, for skies, `cloud_cover.csv` and `cloud_cover.html`.
        mask: An image that is black where pixels do not count. By default the run's own, or a sky fisheye's border.
        options: Which files to read, whether to draw, and a sky camera's lens, clock and place.

    Raises:
        InputError: If the run is damaged, or an output would replace another file. Also if an image cannot be read,
            except for skies, where its row gets a flag.
    """
    run, options = StoredRun(run_dir, mask), options or PredictOptions()
    if cloud_numbers(run.classes):
        CoverPrediction(run_dir, run.record, source, output, run.region, options).run(run.load_model, run.classify)
        return
    if options.station:
        option = next(iter(options.station)).replace("_", "-")
        raise InputError(f"--{option} is for cloud cover, and this model does not segment clouds. Leave it out.")

    def segment(model: Any, sample: Sample, mask_path: Path, stamp: str) -> Callable[[], np.ndarray]:
        valid = True if run.region is None else region_for(run.region, sample.image, sample.name)
        labels = np.where(valid, run.labels(model, sample.inputs), IGNORE)
        write_classes(mask_path, labels, len(run.classes), stamp)
        return lambda: class_overlay(sample.image, labels)

    Prediction(run_dir, run.record, source, output, options).run(run.load_model, run.inputs, segment)


if __name__ == "__main__":
    with console.command(), quiet_host():
        predict_command(predict)
