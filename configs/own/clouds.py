# Copy this file anywhere and fill in your folders. docs/your-skies.md walks through it.
shipped_base = "base_skies.py"  # it downloads ImageNet weights; base_clouds.py needs no download

adapt = dict(
    # The skies are rendered for your lens, and also at night if your frames show nights.
    # To choose yourself, add view, night or visible_depth beside `size`.
    source=dict(train=dict(type="SyntheticSkyDataset", size=224)),
    target=dict(
        images="data/skies",  # unlabelled
        # mask="data/valid.png",  # black over buildings, a sun blocker or a timestamp
        # few_shot=dict(type="LabelMeDataset", folder="to_label/images"),  # from `pixel-adapt pick`, once corrected
        # test=dict(images="data/test/images", masks="data/test/masks"),  # to measure the gain
    ),
)
