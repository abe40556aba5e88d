import numpy as np

from pixel_adapt import load
from pixel_adapt.loaders.coded_images import CodedImages


def test_the_cache_keeps_to_its_limit_and_the_adapter_in_use_gets_the_room(tmp_path, monkeypatch, scenes):
    monkeypatch.setenv("PIXEL_ADAPT_CACHE", str(tmp_path))
    monkeypatch.setenv("PIXEL_ADAPT_CODED_GB", "0.000005")
    for quality in (50, 60, 70):
        adapter, before = load(f"webp:{quality}"), set(tmp_path.glob("*/*/*"))
        coded = CodedImages.of(adapter)
        for number, scene in enumerate(scenes[:20]):
            assert np.array_equal(coded(scene[:96, :96].copy(), 0, str(number)), adapter(scene[:96, :96].copy()))
        files = set(tmp_path.glob("*/*/*"))
        assert sum(path.stat().st_size for path in files) <= 5000
        assert sum(path.stat().st_size for path in files - before) > 3500
        assert len(files - before) < 20
