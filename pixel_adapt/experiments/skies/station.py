"""A sky camera's lens, clock and place."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from pathlib import Path

import ephem

from pixel_adapt.errors import InputError
from pixel_adapt.io.settings import checked_number
from pixel_adapt.io.timestamps import parse_zone, time_in_exif, time_in_name


@dataclass(frozen=True)
class Station:
    """The options of `pixel-adapt predict` for skies.

    Attributes:
        max_zenith: Solid-angle cover counts the sky up to this angle from the zenith, in degrees.
        field_of_view: The angle across a fisheye's disc, in degrees.
        timezone: The zone of the camera's clock, such as "UTC", "+01:00" or "Europe/Berlin".
        site: Latitude and longitude in degrees. North and east are positive.
        frame_interval: The seconds between a time-lapse video's frames. By default it plays in real time.

    Raises:
        InputError: If a value is out of range, or the zone is unknown.
    """

    max_zenith: float = 80
    field_of_view: float = 180
    timezone: str | None = None
    site: Sequence[float] | None = None
    frame_interval: float | None = None

    def __post_init__(self) -> None:
        checked_number("--max-zenith", self.max_zenith, 1, 90)
        checked_number("--field-of-view", self.field_of_view, 10, 300)
        checked_number("--frame-interval", 1 if self.frame_interval is None else self.frame_interval, 0.001, 86400)
        for name, value, limit in zip(("latitude", "longitude"), self.site or (), (90, 180), strict=False):
            checked_number(f"The {name} of --site", value, -limit, limit)
        parse_zone(self.timezone or "UTC")

    def time_columns(self, path: Path, number: int | None, rate: float) -> dict[str, object]:
        """Of an image, or of a video's frame `number`. What is not known is left out."""
        taken = time_in_exif(path) if number is None else None
        source = "EXIF" if taken else "name"
        if not (taken := taken or time_in_name(path)):
            return {}
        taken, zone = self._in_zone(taken)
        if number is not None:
            # Seconds are added in UTC, since the clocks may change during a video.
            start = taken.astimezone(timezone.utc) if taken.tzinfo else taken
            later = start + timedelta(seconds=number * (self.frame_interval or 1 / rate))
            taken = later.astimezone(taken.tzinfo) if taken.tzinfo else later
            source = "name and frame interval" if self.frame_interval else "name and playing time"
        text = taken.isoformat(timespec="seconds" if number is None else "milliseconds")
        columns: dict[str, object] = {"time": text, "time_source": source, "time_zone": zone}
        if self.site and not taken.tzinfo and not self.timezone:
            raise InputError(f"{path} does not state its time zone, which the sun's elevation needs. Add --timezone.")
        return columns | (
            {"sun_elevation": round(sun_elevation(taken, *self.site), 2)} if self.site and taken.tzinfo else {}
        )

    def _in_zone(self, taken: datetime) -> tuple[datetime, str]:
        if taken.tzinfo:
            return taken, str(taken.tzinfo)
        if not self.timezone:
            return taken, "unknown"
        zone: tzinfo = parse_zone(self.timezone)
        if len({taken.replace(tzinfo=zone, fold=fold).utcoffset() for fold in (0, 1)}) > 1:
            return taken, "unknown: the clocks change in this hour"
        return taken.replace(tzinfo=zone), str(zone)


def sun_elevation(time: datetime, latitude: float, longitude: float) -> float:
    """In degrees, without refraction."""
    observer = ephem.Observer()
    observer.lat, observer.lon, observer.pressure = math.radians(latitude), math.radians(longitude), 0
    observer.date = time.astimezone(timezone.utc).replace(tzinfo=None)
    return math.degrees(ephem.Sun(observer).alt)
