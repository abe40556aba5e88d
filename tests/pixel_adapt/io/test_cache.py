import os
import tempfile

from pixel_adapt.io.cache import cache_entry, cached, replace_missing_home


def test_without_a_home_folder_the_cache_and_libraries_use_a_private_temporary_one(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path / "file/home")})
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    root = cached(cache_entry("notes", 1), lambda path: path.touch()).parents[1]
    replace_missing_home()
    assert (root.parent, root.stat().st_mode & 0o777) == (tmp_path, 0o700)
    assert os.environ["MPLCONFIGDIR"] == str(root / "matplotlib")
    assert os.environ["XDG_CACHE_HOME"] == str(root / "libraries")
    assert cache_entry("notes", 1).exists()
