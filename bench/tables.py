"""Turns the results.json of benchmark runs into Markdown tables, and one chart, for the manual."""

import argparse
import statistics
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from groups.maps import LAYOUTS, MEAN, geometric_mean
from harness.report import format_ratio, format_time
from harness.results import FLOOR, KERNLET, Results, Row, contenders

CHART_COLUMNS = (
    ("find, device time", LAYOUTS, "reduce everything, device time"),
    ("reduce along an axis, device time", "select, device time"),
)
MARKS = {
    "CUB": ("D", "#009e73"),
    "CuPy": ("o", "#d55e00"),
    "PyTorch": ("s", "#e69f00"),
    "torch.compile": ("^", "#cc79a7"),
}


def _line(cells: list[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|").replace("*", r"\*") for cell in cells) + " |"


def _cell(row: Row, name: str) -> str:
    if name not in row.times:
        return "failed" if name in row.failures else "missing" if name in row.missing else ""
    ratio = "" if name == KERNLET else f" ({format_ratio(row.speed(name))}x)"
    return format_time(row.times[name]) + ratio


def _capitalized(title: str) -> str:
    title = title.replace("cpu", "CPU")
    return title[0].upper() + title[1:]


def _speeds(rows: list[Row], name: str) -> str:
    speeds = [speed for row in rows if (speed := row.speed(name))]
    mean, worst = map(format_ratio, (statistics.geometric_mean(speeds), min(speeds)))
    return f"{name} {mean}x" + (f" ({worst}x)" if worst != mean else "")


def _summary(results: Results) -> list[str]:
    lines = [
        "Speed is the other's time over kernlet's: the geometric mean, and in brackets the worst.",
        "",
        _line(["Measured", "Cases", "Targets met", "Speed against"]),
        _line(["---", "--:", "--:", "---"]),
    ]
    for title, rows in results.sections().items():
        verdicts = [row.verdict for row in rows if row.verdict]
        met = f"{verdicts.count('met')} of {len(verdicts)}" if verdicts else ""
        cases = [row for row in rows if row.case != MEAN]
        others = contenders([row for row in cases if KERNLET in row.times])[1]
        speeds = ", ".join(_speeds(cases, name) for name in others)
        lines.append(_line([_capitalized(title), str(len(cases)), met, speeds]))
    return lines


def markdown(results: Results, detailed: list[str]) -> str:
    """A summary of every section, then each row of those whose title holds a `detailed` text."""
    lines = [f"- {key}: {value}" for key, value in results.setting.items()]
    lines += ["", *_summary(results)]
    lines += ["", "Below, times are in µs. In brackets is that time over kernlet's."]
    for title, rows in results.sections().items():
        if not any(text in title for text in detailed):
            continue
        names = [KERNLET, *contenders(rows)[1]]
        lines += ["", f"### {_capitalized(title)}", "", _line(["Case", *names, "Target"])]
        lines.append(_line(["---", *["--:"] * len(names), "---"]))
        for row in rows:
            lines.append(_line([row.case, *(_cell(row, n) for n in names), row.verdict.lower()]))
    return "\n".join(lines)


def _draw_panel(axes: Axes, rows: list[Row]) -> None:
    shares = {
        name: [100 * row.times[FLOOR] / row.times.get(name, float("nan")) for row in rows]
        for name in (KERNLET, *MARKS)
    }
    places = range(len(rows))
    axes.barh(places, shares[KERNLET], 0.7, color="#9ecae9", label=KERNLET)
    for name, (marker, color) in MARKS.items():
        axes.plot(shares[name], places, marker, color=color, markersize=4, label=name)
    axes.axvline(100, color="black", linewidth=0.8)
    axes.set_yticks(places, [row.case for row in rows])
    axes.set(title=rows[0].section.split(",")[0], ylim=(len(rows) - 0.4, -0.6))
    axes.spines[["top", "right"]].set_visible(False)


def draw_chart(results: Results, path: Path) -> None:
    """Each contender's speed as a share of the floor's, in the rows that have a peer."""
    charted = {
        title: [row for row in rows if row.speed(*MARKS) and row.speed(FLOOR)]
        for title, rows in results.sections().items()
    }
    columns = [[charted[t] for t in titles if charted.get(t)] for titles in CHART_COLUMNS]
    columns = [panels for panels in columns if panels]
    if not columns:
        raise SystemExit("no chart: the results hold no device time with a peer")
    plt.rcParams |= {"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": KERNLET}
    most_rows = max(sum(map(len, panels)) for panels in columns)
    figure = plt.figure(figsize=(5.5 * len(columns), 1.8 + 0.17 * most_rows), layout="constrained")
    cells = figure.add_gridspec(1, len(columns))
    for column, panels in enumerate(columns):
        grid = cells[column].subgridspec(len(panels), 1, height_ratios=list(map(len, panels)))
        for axes, rows in zip(grid.subplots(sharex=True, squeeze=False).flat, panels, strict=True):
            _draw_panel(axes, rows)
    gpu = results.setting.get("gpu", "GPU")
    figure.supxlabel(f"% of the speed of a plain read or copy, in device time, {gpu}")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("results", nargs="+", type=Path, help="where several have a case, the last one counts")
    add("--chart", type=Path, metavar="FILE.svg", help="also draw the chart")
    add(
        "--section",
        action="append",
        metavar="TEXT",
        help="print the rows of only those sections whose title holds TEXT; repeatable",
    )
    arguments = parser.parse_args()
    results = Results()
    for path in arguments.results:
        try:
            results.update(Results.load(path))
        except (OSError, ValueError, KeyError) as error:
            parser.error(f"cannot read results from {path}: {error}")
    results.rows = [row for row in results.rows if row.case != MEAN]
    results.rows += geometric_mean(results.rows)
    print(markdown(results, arguments.section or [""]))
    if arguments.chart:
        draw_chart(results, arguments.chart)


if __name__ == "__main__":
    main()
