import av
import numpy as np
import pytest

from pixel_adapt import InputError
from pixel_adapt.io.image_sets import ImageFiles, find_footage


def counting(count):
    """Frames whose left and right halves give their number."""
    return [
        np.repeat([[40 + n // 40 * 4, 40 + n % 40 * 4]], 32, 1).repeat(32, 0)[..., None].repeat(3, 2).astype("u1")
        for n in range(count)
    ]


def number_of(frame):
    high, low = (round((frame[16, column, 1] - 40.0) / 4) for column in (16, 48))
    return 40 * high + low


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".ts"])
@pytest.mark.parametrize(("count", "group"), [(30, 250), (1600, 4), (1600, 100)])
def test_frames_come_from_all_over_a_video(tmp_path, save_video, suffix, count, group):
    frames = ImageFiles([save_video(tmp_path / f"a{suffix}", counting(count), qp="4", g=str(group))])
    assert len(frames) == pytest.approx(min(count, 200), abs=1)
    for index in (0, 7, len(frames) // 2, len(frames) - 1):
        assert number_of(frames[index]) == pytest.approx((index + 0.5) * count / len(frames), abs=8)


def test_a_phones_rotation_is_applied(tmp_path, save_video):
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, height=32, width=64)
        stream.set_display_rotation(-90)  # clockwise, so that the left half comes to the top
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(counting(40)[-1], "rgb24")), *stream.encode()])
    frame = ImageFiles([tmp_path / "a.mp4"])[0]
    assert frame.shape == (64, 32, 3) and frame[:32].mean() < frame[32:].mean() - 100


def test_a_folder_may_hold_images_and_videos(tmp_path, save, save_video, scene):
    save(tmp_path / "a.png", scene)
    save_video(tmp_path / "day/B.MOV", counting(5))
    assert [frame.shape for frame in ImageFiles(find_footage(tmp_path, "It"))] == [scene.shape] + [(32, 64, 3)] * 5


def test_a_playlist_under_a_videos_name_opens_no_other_file(tmp_path, save_video):
    save_video(tmp_path / "other.mp4", counting(5))
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\nduration 0.2\n")
    with pytest.raises(InputError, match=r"a\.mp4"):
        ImageFiles([tmp_path / "a.mp4"])[0]
