# DeepLabV3+ with an ImageNet ResNet-50 at 512×512, from rendered skies to SWIMSEG. It needs a GPU.
_base_ = ["mmseg::_base_/models/deeplabv3plus_r50-d8.py", "mmseg::_base_/schedules/schedule_20k.py"]
custom_imports = dict(imports=["mmseg_adapt"])
default_scope = "mmseg"

model = dict(data_preprocessor=dict(size=(512, 512)))
train_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="LoadAnnotations"),
    dict(type="RandomResize", scale=(512, 512), ratio_range=(1.0, 1.5), keep_ratio=True),
    dict(type="RandomCrop", crop_size=(512, 512)),
    dict(type="RandomFlip", prob=0.5),
    dict(type="PackSegInputs"),
]
test_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="Resize", scale=(2048, 512), keep_ratio=True),
    dict(type="LoadAnnotations"),
    dict(type="PackSegInputs"),
]
train_dataloader = dict(batch_size=8, num_workers=4, persistent_workers=True, sampler=dict(type="InfiniteSampler"))
default_hooks = dict(visualization=None)  # it needs a visualizer
log_processor = dict(by_epoch=False)
randomness = dict(seed=0)

_train = ["0[0-6]??"]
_test = ["0[7-9]??", "1???"]

adapt = dict(
    data_root="datasets/swimseg",
    train_baseline=False,
    source=dict(train=dict(type="SyntheticSkyDataset", count=10000, size=512)),
    target=dict(
        images="images",
        match=_train,
        train=dict(type="SWIMSEGDataset", match=_train),
        test=dict(type="SWIMSEGDataset", match=_test),
    ),
)
