"""The size and variant of a ResNet generator, and the shapes of its weights."""

from dataclasses import dataclass

from pixel_adapt.adapters.networks.base import Shapes
from pixel_adapt.io.settings import Checked, setting


@dataclass(frozen=True)
class ResnetLayout(Checked):
    """The defaults are the paper's ResNet-9."""

    width: int = setting(64, 1, 256)
    blocks: int = setting(9, 1, 32)
    norm: str = setting("instance", choices=("instance", "affine", "none"))
    """`affine` is InstanceNorm with a learned scale, which is what BatchNorm does to a single image."""
    skip: bool = False
    """Adds the input, through a learned filter, to the output. A short training need not then learn to copy."""
    antialias: bool = False
    """Resamples with fixed low-pass filters, as CUT's reference code does."""

    def layers(self) -> dict[str, tuple[int, int, int]]:
        """Each convolution's output channels, input channels and kernel size, in the order in which they run."""
        width = self.width
        trunk = {f"block{n}{half}": (4 * width, 4 * width, 3) for n in range(self.blocks) for half in "ab"}
        return {
            "stem": (width, 3, 7),
            "down0": (2 * width, width, 3),
            "down1": (4 * width, 2 * width, 3),
            **trunk,
            "up0": (2 * width, 4 * width, 3),
            "up1": (width, 2 * width, 3),
            "head": (3, width, 7),
        }

    def shapes(self) -> Shapes:
        shapes: Shapes = {"skip_taps": (4,)} if self.skip else {}
        for name, (outputs, inputs, kernel) in self.layers().items():
            is_transposed = name.startswith("up") and not self.antialias
            shapes[f"{name}_weight"] = (*((inputs, outputs) if is_transposed else (outputs, inputs)), kernel, kernel)
            shapes[f"{name}_bias"] = (outputs,)
            if self.norm == "affine" and name != "head":
                shapes[f"{name}_scale"] = (outputs,)
        return shapes
