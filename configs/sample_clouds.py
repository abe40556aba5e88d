# Rendered skies, and other rendered skies through a simulated camera with warm, dull colours.
_base_ = ["base_clouds.py"]

adapt = dict(
    source=dict(
        train=dict(type="SyntheticSkyDataset", count=500, size=192),
        test=dict(type="SyntheticSkyDataset", count=100, size=192, seed=1),
        spare=dict(type="SyntheticSkyDataset", count=60, size=192, seed=2),
    ),
    target=dict(distortion="warmth:0.3+saturation:-0.5+gamma:1.3"),
)
