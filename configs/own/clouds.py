# Copy this file anywhere and fill in your folders. docs/your-skies.md walks through it.
adapt = dict(
    source=dict(train=dict(type="SyntheticSkyDataset", view="perspective")),  # or view="all-sky"
    target=dict(
        images="data/skies",  # unlabelled
        # mask="data/valid.png",  # black over a fisheye's border, a sun blocker or a timestamp
        # test=dict(images="data/test/images", masks="data/test/masks"),  # to measure what was won
    ),
)
