"""The README's plot: each row of a report's first table, with its paired interval against the oracle.

python benchmarks/study_plot.py REPORT_JSON OUTPUT_PNG TITLE
"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure


def main(report: str, output: str, title: str) -> None:
    contents = json.loads(Path(report).read_bytes())
    section = (contents["means"] or contents["sections"])[0]
    rows = sorted(section["rows"], key=lambda row: row["value"])
    oracle = next(row["value"] for row in rows if row["name"] == "oracle")
    figure = Figure((7.5, 0.9 + 0.36 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(oracle, color="black", linestyle="--", linewidth=0.8)
    for place, row in enumerate(rows):
        if row["over_oracle"]:
            axes.plot(
                [oracle + end for end in row["over_oracle"]["interval"]], [place] * 2, color="C0", alpha=0.4, lw=4
            )
        axes.plot(row["value"], place, "o", color="C0" if row["over_oracle"] else "black")
        label = {"textcoords": "offset points", "ha": "center", "bbox": {"color": "white", "pad": 0}}
        axes.annotate(f"{row['value']:.1f}", (row["value"], place), (0, 6), **label)
    axes.set_yticks(range(len(rows)), [row["name"] for row in rows])
    axes.set(title=title, ylim=(-0.5, len(rows) - 0.2))
    axes.set_xlabel(f"{section['metric']}; bars are 95% intervals against the oracle")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(output, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
