# Copy this file anywhere and fill in your folders. docs/your-segmentation.md walks through it.
shipped_base = "base_resnet.py"  # it downloads ImageNet weights

_classes = ["background", "object"]  # in a mask, 0 is the first class, 1 is the second, and 255 is ignored

adapt = dict(
    source=dict(
        train=dict(images="data/clean/images", masks="data/clean/classes", classes=_classes),
        # test=dict(images="data/held_out/images", masks="data/held_out/classes", classes=_classes),  # for a forecast
    ),
    target=dict(
        images="data/camera",  # unlabelled images, or a video
        # test=dict(images="data/test/images", masks="data/test/classes", classes=_classes),  # to measure the gain
    ),
)
