from datetime import datetime, timezone
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from pixel_adapt import InputError
from pixel_adapt.experiments.skies.picking import medoids
from pixel_adapt.experiments.skies.station import Station, sun_elevation


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("image-20240621134501.jpg", "2024-06-21T13:45:01"),
        ("cam2_2024-06-21-13-45-01.jpg", "2024-06-21T13:45:01"),
        ("2024-06-21 13.45.01 (2).jpg", "2024-06-21T13:45:01"),
        ("20240621_1345.jpg", "2024-06-21T13:45:00"),
        ("20240621T134501Z.jpg", "2024-06-21T13:45:01+00:00"),
        ("20240621_134501_UTC.jpg", "2024-06-21T13:45:01+00:00"),
        ("20240621_134501_zenith.jpg", "2024-06-21T13:45:01"),
        ("2024-06-21T13:45:01.250+02:00.jpg", "2024-06-21T13:45:01+02:00"),
        ("2024/06/21/134501.jpg", "2024-06-21T13:45:01"),
        ("20240621/sky_13-45-01.jpg", "2024-06-21T13:45:01"),
        ("20240620/20240621_010000.jpg", "2024-06-21T01:00:00"),
        ("20240621/0001.jpg", None),
        ("20240621/frame_000123.jpg", None),
        ("20240621_0001.jpg", "2024-06-21T00:01:00"),
        ("20240621_134501/a.jpg", None),
        ("21-06-2024_13-45.jpg", None),
        ("20241341_134501.jpg", None),
    ],
)
def test_a_time_is_read_from_a_name_only_where_it_is_plain(name, time):
    assert Station().time_columns(Path(name), None, 1).get("time") == time


def test_exif_goes_before_the_name_and_its_zone_before_the_stations(tmp_path, save, scene):
    def columns(offset):
        exif = Image.Exif()
        tags = {ExifTags.Base.DateTimeOriginal: "2024:01:02 03:04:05", ExifTags.Base.OffsetTimeOriginal: offset}
        exif.get_ifd(ExifTags.IFD.Exif).update(tags)
        path = save(tmp_path / "20240621_134501.jpg", scene, exif=exif)
        return list(Station(timezone="Europe/Berlin").time_columns(path, None, 1).values())

    assert columns("-05:00") == ["2024-01-02T03:04:05-05:00", "EXIF", "UTC-05:00"]
    assert columns("   :  ") == ["2024-01-02T03:04:05+01:00", "EXIF", "Europe/Berlin"]


def test_the_hour_that_comes_twice_gets_no_zone_and_a_video_runs_through_it():
    station = Station(timezone="Europe/Berlin", site=(52, 13), frame_interval=60)
    twice = station.time_columns(Path("20241027_023000.jpg"), None, 1)
    assert twice["time"] == "2024-10-27T02:30:00" and "sun_elevation" not in twice
    assert station.time_columns(Path("20241027_010000.mp4"), 150, 25)["time"] == "2024-10-27T02:30:00.000+01:00"


def test_the_sun_stands_where_geometry_puts_it_at_the_solstice():
    noon = datetime(2024, 6, 21, 11, 2, tzinfo=timezone.utc)  # at 15° east
    assert [sun_elevation(noon, latitude, 15) for latitude in (50, -50)] == pytest.approx([63.44, 16.56], abs=0.05)
    with pytest.raises(InputError, match="--timezone"):
        Station(site=(50, 15)).time_columns(Path("20240621_120000.jpg"), None, 1)


@pytest.mark.parametrize("values", [{"timezone": "Mars"}, {"timezone": "../x"}, {"site": (120, 40)}, {"max_zenith": 0}])
def test_a_wrong_station_is_refused(values):
    with pytest.raises(InputError):
        Station(**values)


def test_each_kind_of_frame_gets_a_pick_and_a_lone_outlier_does_not():
    kinds = np.repeat([0, 10, 20, 26], [40, 8, 8, 1])
    points = kinds[:, None] + np.random.default_rng(0).normal(0, 0.5, (len(kinds), 3))
    assert kinds[medoids(points, 3)].tolist() == [0, 10, 20]
    assert medoids(np.zeros((3, 2)), 3) == [0, 1, 2]
