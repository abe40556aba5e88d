"""Which folders go into a wheel; the rest of the metadata is in pyproject.toml."""

from setuptools import find_namespace_packages, find_packages, setup

# The configs lie at the top of a checkout, where users look for them, and inside the package once installed.
configs = [f"pixel_adapt.{name}" for name in find_namespace_packages(include=["configs*"], exclude=["*__pycache__"])]

setup(
    packages=find_packages(include=["pixel_adapt*", "d2_adapt*", "mmseg_adapt*"]) + configs,
    package_dir={"pixel_adapt.configs": "configs"},
    package_data={"": ["*.yaml", "py.typed", "templates/*.html"]},
)
