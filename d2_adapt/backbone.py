"""A backbone narrow enough to learn from nothing, on a CPU, in minutes."""

from detectron2.config import CfgNode
from detectron2.layers import ShapeSpec
from detectron2.modeling import BACKBONE_REGISTRY, FPN, ResNet
from detectron2.modeling.backbone.resnet import BasicBlock, BasicStem


@BACKBONE_REGISTRY.register()
def build_small_resnet_fpn_backbone(cfg: CfgNode, input_shape: ShapeSpec) -> FPN:
    """One basic block in each stage of RESNETS.OUT_FEATURES. Detectron2's own ResNet-18 insists on 64 channels."""
    resnets = cfg.MODEL.RESNETS
    stages, channels = [], resnets.STEM_OUT_CHANNELS
    for depth in range(int(resnets.OUT_FEATURES[-1].removeprefix("res")) - 1):
        wider = resnets.RES2_OUT_CHANNELS * 2**depth
        stages.append([BasicBlock(channels, wider, stride=2 if depth else 1, norm=resnets.NORM)])
        channels = wider
    stem = BasicStem(input_shape.channels, resnets.STEM_OUT_CHANNELS, resnets.NORM)
    resnet = ResNet(stem, stages, out_features=resnets.OUT_FEATURES, freeze_at=cfg.MODEL.BACKBONE.FREEZE_AT)
    return FPN(resnet, cfg.MODEL.FPN.IN_FEATURES, cfg.MODEL.FPN.OUT_CHANNELS, cfg.MODEL.FPN.NORM)
