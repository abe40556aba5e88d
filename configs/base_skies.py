# The pretrained network for real skies. It sees each frame at 224×224. It names no data.
_base_ = ["base_resnet.py"]

model = dict(type="SkySegmentor")
train_cfg = dict(max_iters=400)

train_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="LoadAnnotations"),
    dict(type="Resize", scale=(224, 224), backend="pillow"),
    dict(type="RandomCrop", crop_size=(160, 160)),
    dict(type="RandomFlip", prob=0.75, direction=["horizontal", "vertical", "diagonal"]),
    dict(type="RandomExposure"),
    dict(type="PackSegInputs"),
]
test_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="Resize", scale=(224, 224), backend="pillow"),
    dict(type="LoadAnnotations"),
    dict(type="PackSegInputs"),
]
