"""A report's tables as rows of text, the same for every format."""

from collections.abc import Sequence
from dataclasses import dataclass

from pixel_adapt.adapters.spec import CAMERAS
from pixel_adapt.experiments.reports.results import BASELINE, ORACLE
from pixel_adapt.experiments.reports.runs import StoredRun
from pixel_adapt.experiments.reports.sections import Difference, Section
from pixel_adapt.methods.gan.discriminator_specs import DISCRIMINATORS, parse_layers, receptive_field, weight_count

MAX_CLASSES = 100


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def without_empty_columns(self) -> "Table":
        used = [column for column in range(len(self.header)) if any(row[column] for row in self.rows)]
        return Table([self.header[n] for n in used], [[row[n] for n in used] for row in self.rows])


def answer(section: Section) -> str:
    rows = section.rows
    figures = [f"{row.name} {row.value:.1f}" for row in rows if len(rows) <= 4 or row.kind in (BASELINE, ORACLE)]
    sentence = f"{section.metric}: {', '.join(figures) or 'see the table'}."
    if not (others := [row for row in rows if row.kind not in (BASELINE, ORACLE)]):
        return sentence
    best = max(others, key=lambda row: row.value)
    if len(others) > 1:
        sentence += f" The best model is {best.name}, at {best.value:.1f}."
    subject = "It" if len(others) > 1 else f"The model '{best.name}'"
    if best.gap_closed is not None:
        sentence += f" {subject} gains {best.gap_closed:.0%} of what the oracle gains over the baseline."
        subject = "It"
    if best.clean_cost is not None:
        side = "below" if best.clean_cost >= 0 else "above"
        sentence += f" {subject} is {abs(best.clean_cost):.1f} {side} the baseline on clean images."
    return sentence


def main_table(section: Section) -> Table:
    header = [
        "Model",
        "Runs",
        section.metric,
        "σ over seeds",
        "Against the baseline",
        "Against the oracle",
        "Share of the oracle's gain",
        "On clean images",
        "Change on clean images",
    ]
    rows = [
        [
            row.name,
            str(row.runs),
            _number(row.value),
            _number(row.seed_spread),
            _difference(row.over_baseline),
            _difference(row.over_oracle),
            "" if row.gap_closed is None else f"{row.gap_closed:.0%}",
            _number(row.clean),
            "" if row.clean_cost is None else f"{-row.clean_cost:+.1f}",
        ]
        for row in section.rows
    ]
    return Table(header, rows).without_empty_columns()


def class_table(section: Section) -> Table | None:
    names = list(dict.fromkeys(name for row in section.rows for name in row.classes))[:MAX_CLASSES]
    rows = [[name, *(_number(row.classes.get(name)) for row in section.rows)] for name in names]
    return Table(["Class", *(row.name for row in section.rows)], rows) if len(names) > 1 else None


def distortion_table(sections: Sequence[Section]) -> Table | None:
    """The paper's Table II, for the distortions that were run."""
    measured: dict[str, list[float]] = {}
    for result in (result for section in sections for result in section.test_sets):
        if result.distortion and result.test.get("psnr") is not None:
            measured.setdefault(result.distortion, []).append(result.test["psnr"])
    rows = [
        [spec, CAMERAS.get(spec.upper().removeprefix("CAMERA:"), ""), f"{sum(values) / len(values):.2f}"]
        for spec, values in measured.items()
    ]
    return Table(["Distortion", "Stages", "Measured PSNR, dB"], rows).without_empty_columns() if rows else None


def discriminator_table(runs: Sequence[StoredRun]) -> Table | None:
    """The paper's Table I, if a run used its methods."""
    if not any((run.record.adapter or {}).get("method") in ("cyclegan", "cut") for run in runs):
        return None
    networks = {name: parse_layers(name) for name in DISCRIMINATORS}
    rows = [[name, str(receptive_field(layers)), f"{weight_count(layers):,}"] for name, layers in networks.items()]
    return Table(["Discriminator, at full width", "Receptive field", "Parameters"], rows)


def run_table(runs: Sequence[StoredRun]) -> Table:
    def row(run: StoredRun) -> list[str]:
        record = run.record
        train, adapter = record.data["train"], record.adapter or {}
        return [
            run.name,
            f"{record.scenario}, seed {record.seed}",
            f"{adapter['description']} [{adapter['fingerprint'][:8]}]" if adapter else "",
            f"{train['images']} of {train['location']} [{train['digest'][:8]}]",
            "; ".join(
                f"{role}: {test['images']} [{test['digest'][:8]}]" for role, test in record.data["tests"].items()
            ),
            {True: "yes", False: "no", None: ""}[record.data.get("fit_saw_test_images")],
            record.weights["sha256"][:8],
            f"{sum(record.timings.values()) / 60:.1f}",
            ", ".join(
                f"{name} {record.versions[name]}" for name in ("pixel-adapt", "torch") if name in record.versions
            ),
        ]

    header = [
        "Run",
        "Scenario",
        "Adapter",
        "Source images",
        "Test images",
        "Test images used in the fit",
        "Weights",
        "Minutes",
        "Versions",
    ]
    return Table(header, [row(run) for run in runs]).without_empty_columns()


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.1f}"


def _difference(difference: Difference | None) -> str:
    if difference is None:
        return ""
    interval = f" ({difference.interval[0]:+.1f} to {difference.interval[1]:+.1f})" if difference.interval else ""
    return f"{difference.value:+.1f}{interval}"
