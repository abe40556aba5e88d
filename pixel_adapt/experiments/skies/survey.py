"""What a sample of a set of skies shows: its looks, its lens, and whether the camera works at night."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.plan import evenly_spaced
from pixel_adapt.io.image_sets import ImageFiles
from pixel_adapt.io.masks import scaled_region
from pixel_adapt.io.timestamps import time_in_exif, time_in_name
from pixel_adapt.metrics.sky_frames import SkyFrame
from pixel_adapt.runtime.threads import map_in_threads

MAX_FRAMES = 100
STARRY = 0.8  # daytime frames of four real sets stay under 0.7, and a third of LenghuSky's nights are above this
STARRY_SHARE = 0.02
SHORTEST_NIGHT = 6  # hours, up to a latitude of 58°


class _Seen(NamedTuple):
    descriptor: np.ndarray
    is_fisheye: bool
    is_starry: bool
    time: datetime | None


@dataclass(frozen=True)
class Survey:
    """Up to MAX_FRAMES evenly spaced frames. Those that are damaged, too dark or burnt out are left out."""

    frames: list[_Seen]

    @classmethod
    def of(cls, images: ImageFiles, region: np.ndarray | None = None) -> "Survey":
        def see(index: int) -> _Seen | None:
            with suppress(InputError):  # the fit names damaged frames
                image, (path, _, in_video) = images[index], images.frames[index]
                frame = SkyFrame(image, None if region is None else scaled_region(region, image, ""))
                if not frame.exposure_fault():
                    time = None if in_video else time_in_exif(path) or time_in_name(path)
                    return _Seen(frame.descriptor, frame.disc is not None, frame.starriness > STARRY, time)
            return None

        return cls(list(filter(None, map_in_threads(see, evenly_spaced(range(len(images)), MAX_FRAMES)))))

    @property
    def is_fisheye(self) -> bool:
        return 2 * sum(frame.is_fisheye for frame in self.frames) > len(self.frames)

    @property
    def has_night(self) -> bool:
        """Some frames show stars. Where cloud or a town's light hides them, the frames' times go round the clock."""
        hours = sorted(frame.time.hour + frame.time.minute / 60 for frame in self.frames if frame.time)
        longest_pause = np.diff([*hours, hours[0] + 24]).max() if hours else 24
        starry = sum(frame.is_starry for frame in self.frames)
        return bool(starry > STARRY_SHARE * len(self.frames) or longest_pause < SHORTEST_NIGHT)
