"""Turns the benchmark's results.json into Markdown tables, and one chart, for the manual."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt

from groups.maps import LAYOUTS
from harness.report import format_ratio, format_time
from harness.results import FLOOR, KERNLET, Results, Row, contenders

CHARTED = {"find, device time": "find", LAYOUTS: "map a + b"}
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


def markdown(results: Results) -> str:
    lines = [f"- {key}: {value}" for key, value in results.setting.items()]
    lines += ["", "Times are in µs. In brackets is that time over kernlet's."]
    for title, rows in results.sections().items():
        names = [KERNLET, *contenders(rows)[1]]
        lines += ["", f"### {title[0].upper()}{title[1:]}", "", _line(["Case", *names, "Target"])]
        lines.append(_line(["---", *["--:"] * len(names), "---"]))
        for row in rows:
            lines.append(_line([row.case, *(_cell(row, n) for n in names), row.verdict.lower()]))
    return "\n".join(lines)


def draw_chart(results: Results, path: Path) -> None:
    """Each contender's speed as a share of the floor's, in the rows that have a peer."""
    sections = results.sections()
    panels = {
        title: [row for row in sections.get(section, []) if row.speed(*MARKS) and row.speed(FLOOR)]
        for section, title in CHARTED.items()
    }
    panels = {title: rows for title, rows in panels.items() if rows}
    if not panels:
        raise SystemExit("no chart: the results hold no find or map row with a peer on a GPU")
    heights = [len(rows) for rows in panels.values()]
    plt.rcParams |= {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": KERNLET}
    figure = plt.figure(figsize=(8, 1.4 + 0.22 * sum(heights)), layout="constrained")
    grid = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)
    for axes, (title, rows) in zip(grid[:, 0], panels.items(), strict=True):
        shares = {
            name: [100 * row.times[FLOOR] / row.times.get(name, float("nan")) for row in rows]
            for name in (KERNLET, *MARKS)
        }
        places = range(len(rows))
        axes.barh(places, shares[KERNLET], 0.7, color="#9ecae9", label=KERNLET)
        for name, (marker, color) in MARKS.items():
            axes.plot(shares[name], places, marker, color=color, markersize=5, label=name)
        axes.axvline(100, color="black", linewidth=0.8)
        axes.set_yticks(places, [row.case for row in rows])
        axes.set(title=title, ylim=(len(rows) - 0.4, -0.6))
        axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel(f"% of the speed of a plain read or copy, {results.setting.get('gpu', 'GPU')}")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=5)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a results.json; the tables are printed")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="also draw the chart")
    arguments = parser.parse_args()
    try:
        results = Results.load(arguments.results)
    except (OSError, ValueError, KeyError) as error:
        parser.error(f"cannot read results from {arguments.results}: {error}")
    print(markdown(results))
    if arguments.chart:
        draw_chart(results, arguments.chart)


if __name__ == "__main__":
    main()
