"""Finding a config: as a path first, then among those that ship with the package."""

from pathlib import Path

from pixel_adapt.errors import InputError, unknown_name

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds the configs inside the package; a checkout has them beside it.
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def find_config(name: str, suffix: str) -> Path:
    for path in (Path(name).expanduser(), SHIPPED / name, SHIPPED / name.removeprefix("configs/")):
        if path.is_file():
            return path
    shipped = sorted(path.relative_to(SHIPPED).as_posix() for path in SHIPPED.rglob(f"*{suffix}"))
    raise InputError(f"There is no file {name}. {unknown_name('config', name, shipped)}")
