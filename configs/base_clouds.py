# A small U-Net that learns skies from nothing on a CPU. It names no data; a config with no model is laid over it.
custom_imports = dict(imports=["mmseg_adapt"])
default_scope = "mmseg"

model = dict(
    type="EncoderDecoder",
    data_preprocessor=dict(type="SegDataPreProcessor", mean=[128] * 3, std=[64] * 3, bgr_to_rgb=True, size=(128, 128)),
    backbone=dict(
        type="UNet",
        base_channels=8,
        num_stages=4,
        strides=(2, 2, 2, 2),
        enc_num_convs=(1, 2, 2, 1),
        dec_num_convs=(1, 1, 1),
        downsamples=(True, True, True),
        enc_dilations=(1, 1, 1, 2),
        dec_dilations=(1, 1, 1),
    ),
    decode_head=dict(
        type="FCNHead",
        in_channels=8,
        in_index=3,
        channels=16,
        num_convs=1,
        concat_input=False,
        dropout_ratio=0,
        num_classes=2,
        norm_cfg=dict(type="BN"),
        loss_decode=dict(type="CrossEntropyLoss", avg_non_ignore=True),
    ),
    test_cfg=dict(mode="whole"),
)

# The tool puts the adapter after the image is loaded. Pillow resizes, since OpenCV shifts masks by up to half a pixel.
train_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="LoadAnnotations"),
    dict(type="Resize", scale=(128, 128), backend="pillow"),
    dict(type="RandomFlip", prob=0.75, direction=["horizontal", "vertical", "diagonal"]),
    dict(type="RandomExposure"),
    dict(type="PackSegInputs"),
]
test_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="Resize", scale=(128, 128), backend="pillow"),
    dict(type="LoadAnnotations"),
    dict(type="PackSegInputs"),
]
train_dataloader = dict(batch_size=8, num_workers=0, sampler=dict(type="InfiniteSampler"))

train_cfg = dict(type="IterBasedTrainLoop", max_iters=500, val_interval=1000)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=0.006, weight_decay=0.05))
# With no `end`, the decay follows max_iters.
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, by_epoch=False, end=30),
    dict(type="PolyLR", power=1.0, by_epoch=False),
]
default_hooks = dict(
    checkpoint=dict(type="CheckpointHook", by_epoch=False, interval=250, max_keep_ckpts=2),
    logger=dict(type="LoggerHook", interval=50, log_metric_by_epoch=False),
)
log_processor = dict(by_epoch=False)
env_cfg = dict(mp_cfg=dict(mp_start_method="fork", opencv_num_threads=0))
randomness = dict(seed=0)
load_from = None

adapt = dict(preview_interval=250)
