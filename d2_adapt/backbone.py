"""A backbone narrow enough to learn from nothing, on a CPU, in minutes."""

from detectron2.config import CfgNode
from detectron2.layers import ShapeSpec
from detectron2.modeling import BACKBONE_REGISTRY, FPN, ResNet
from detectron2.modeling.backbone.resnet import BasicBlock, BasicStem


@BACKBONE_REGISTRY.register()
def build_small_resnet_fpn_backbone(cfg: CfgNode, input_shape: ShapeSpec) -> FPN:
    """Build an FPN on a ResNet of any width, with one basic block in each stage.

    Detectron2's own ResNet-18 insists on 64 channels. To use this one, give its name as MODEL.BACKBONE.NAME.

    Args:
        cfg: A config. It reads MODEL.FPN, MODEL.BACKBONE.FREEZE_AT and, under MODEL.RESNETS, STEM_OUT_CHANNELS,
            RES2_OUT_CHANNELS, NORM and OUT_FEATURES. The last of OUT_FEATURES is the last stage.
        input_shape: The channels of the input image.

    Returns:
        The backbone, with one pyramid level for each of MODEL.FPN.IN_FEATURES.

    Example:
        >>> from detectron2.config import get_cfg
        >>> cfg = get_cfg()
        >>> cfg.MODEL.RESNETS.OUT_FEATURES = cfg.MODEL.FPN.IN_FEATURES = ["res2", "res3"]
        >>> cfg.MODEL.RESNETS.RES2_OUT_CHANNELS = 16
        >>> list(build_small_resnet_fpn_backbone(cfg, ShapeSpec(channels=3)).output_shape())
        ['p2', 'p3']
    """
    resnets = cfg.MODEL.RESNETS
    stages, channels = [], resnets.STEM_OUT_CHANNELS
    for depth in range(int(resnets.OUT_FEATURES[-1].removeprefix("res")) - 1):
        wider = resnets.RES2_OUT_CHANNELS * 2**depth
        stages.append([BasicBlock(channels, wider, stride=2 if depth else 1, norm=resnets.NORM)])
        channels = wider
    stem = BasicStem(input_shape.channels, resnets.STEM_OUT_CHANNELS, resnets.NORM)
    resnet = ResNet(stem, stages, out_features=resnets.OUT_FEATURES, freeze_at=cfg.MODEL.BACKBONE.FREEZE_AT)
    return FPN(resnet, cfg.MODEL.FPN.IN_FEATURES, cfg.MODEL.FPN.OUT_CHANNELS, cfg.MODEL.FPN.NORM)
