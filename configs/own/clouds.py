# Copy this file anywhere and fill in your folders. docs/your-skies.md walks through it.
shipped_base = "base_skies.py"  # it downloads ImageNet weights; base_clouds.py needs no download

adapt = dict(
    source=dict(
        # Set view="all-sky" for a fisheye, and night=0.5 if your frames include twilight and night.
        train=dict(type="SyntheticSkyDataset", view="perspective", night=0, size=224),
    ),
    target=dict(
        images="data/skies",  # unlabelled
        # mask="data/valid.png",  # black over buildings, a sun blocker or a timestamp
        # few_shot=dict(type="LabelMeDataset", folder="to_label/images"),  # from `pixel-adapt pick`, once corrected
        # test=dict(images="data/test/images", masks="data/test/masks"),  # to measure what was won
    ),
)
