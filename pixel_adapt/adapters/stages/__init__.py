"""The steps of an imaging chain: optics, sensor, processing and codecs."""
