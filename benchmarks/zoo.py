"""Which of the YAML configs in Detectron2's model zoo `train-net` accepts. No data is read, and nothing trains.

python benchmarks/zoo.py
"""

from collections import defaultdict
from pathlib import Path

from detectron2 import model_zoo

from d2_adapt.config_loading import load_config
from d2_adapt.settings import check_settings
from pixel_adapt import InputError


def main() -> None:
    outcomes = defaultdict(list)
    for path in sorted(Path(model_zoo.__file__).with_name("configs").rglob("*.yaml")):
        try:
            check_settings(load_config(str(path), ["ADAPT.ADAPTER", "camera:F"]))
            outcomes["accepted"].append(path.name)
        except InputError as error:
            outcomes[str(error).replace(str(path), "")].append(path.name)
    for outcome, names in outcomes.items():
        print(f"{len(names)}, such as {names[0]}: {outcome}")


if __name__ == "__main__":
    main()
