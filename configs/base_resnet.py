# The first three stages of an ImageNet ResNet-18 under a light decoder, sized for a CPU. It names no data.
_base_ = ["base_clouds.py"]

model = dict(
    data_preprocessor=dict(mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375], size=(160, 160)),
    backbone=dict(
        _delete_=True,
        type="ResNet",
        depth=18,
        num_stages=3,
        strides=(1, 2, 2),
        dilations=(1, 1, 1),
        out_indices=(0, 1, 2),
        init_cfg=dict(type="Pretrained", checkpoint="timm://resnet18.a1_in1k"),
    ),
    decode_head=dict(
        _delete_=True,
        type="SegformerHead",
        in_channels=[64, 128, 256],
        in_index=[0, 1, 2],
        channels=48,
        num_classes=2,
        norm_cfg=dict(type="BN"),
        loss_decode=dict(type="CrossEntropyLoss", avg_non_ignore=True),
    ),
)

# Images keep their own size, so that the camera's blur and noise reach the network as they are.
train_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="LoadAnnotations"),
    dict(type="RandomCrop", crop_size=(160, 160)),
    dict(type="RandomFlip", prob=0.5),
    dict(type="PackSegInputs"),
]
test_pipeline = [dict(type="LoadImageFromFile"), dict(type="LoadAnnotations"), dict(type="PackSegInputs")]
train_dataloader = dict(batch_size=4)
optim_wrapper = dict(
    optimizer=dict(lr=0.001, weight_decay=0.01), paramwise_cfg=dict(custom_keys=dict(head=dict(lr_mult=5)))
)
