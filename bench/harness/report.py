"""The printed report: each section's ratios, worst first."""

from collections import Counter

from .results import KERNLET, Results, Row, contenders

LEGEND = (
    "Times are in us. A ratio is the other's time over kernlet's, so more is better.\n"
    "0.71<0.85 is a missed Must, with its target; * marks a goal not yet reached."
)


def format_time(microseconds: float | None) -> str:
    if microseconds is None:
        return "-"
    return f"{microseconds:.1f}" if microseconds < 1000 else f"{microseconds:.0f}"


def format_ratio(ratio: float | None) -> str:
    if ratio is None:
        return "-"
    return f"{ratio:.2f}" if ratio < 10 else f"{ratio:.0f}"


def _ratio_cell(row: Row, name: str) -> str:
    speed = row.speed(name)
    unmet = [t for t in row.targets if speed and name in t.against and speed < t.speed]
    missed = [target.speed for target in unmet if target.is_must and row.margin(target) < 1]
    return format_ratio(speed) + (f"<{max(missed):.3g}" if missed else "*" if unmet else "")


def _badness(row: Row) -> tuple[bool, bool, float]:
    margin = row.margin(*(row.musts or row.targets))
    return row.verdict != "FAILED", row.verdict != "MISSED", margin


def _table(title: str, rows: list[Row], most_rows: int) -> list[str]:
    builds, others = contenders(rows)
    cells = [["", title, *builds, *others]]
    for row in sorted(rows, key=_badness)[:most_rows]:
        times = [format_time(row.times.get(build)) for build in builds]
        cells.append([row.verdict, row.case, *times, *(_ratio_cell(row, name) for name in others)])
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [" ".join(map(str.ljust, line, widths)).rstrip() for line in cells]
    if len(rows) > most_rows:
        lines.append(f"({len(rows) - most_rows} better rows left out)")
    return ["", *lines]


def _notes(results: Results, most_notes: int, most_characters: int) -> list[str]:
    """Says each cause once, with the first case that it struck."""
    causes: dict[tuple[str, str], list[Row]] = {}
    for row in results.rows:
        for kind, reasons in (("FAILED", row.failures), ("missing", row.missing)):
            for name, reason in reasons.items():
                causes.setdefault((f"{kind} {name}", reason[:most_characters]), []).append(row)
    notes = [
        f"{who} in {len(rows)} cases, from '{rows[0].section}: {rows[0].case}': {reason}"
        if who.startswith("FAILED")
        else f"{who} in {len(rows)} cases: {reason}"
        for (who, reason), rows in causes.items()
    ]
    notes.sort(key=lambda note: (not note.startswith(f"FAILED {KERNLET}"), note[0] != "F"))
    if len(notes) > most_notes:
        notes[most_notes:] = [f"({len(notes) - most_notes} more notes left out)"]
    return ["", *notes]


def _render(results: Results, most_rows: int, most_notes: int, note_characters: int) -> str:
    lines = ["; ".join(f"{key}: {value}" for key, value in results.setting.items()), LEGEND]
    for title, rows in results.sections().items():
        lines += _table(title, rows, most_rows)
    lines += _notes(results, most_notes, note_characters)
    verdicts = Counter(row.verdict for row in results.rows if row.verdict)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))
    return "\n".join([*lines, f"Rows with a Must or a failure: {tally or 'none'}"]) + "\n"


def full(results: Results) -> str:
    everything = 1_000_000
    return _render(results, everything, everything, everything)


def brief(results: Results, most_characters: int) -> str:
    """Drops the best rows of the longest sections until the report fits."""
    for most_rows in range(len(results.rows), 0, -1):
        text = _render(results, most_rows, most_notes=14, note_characters=200)
        if len(text) <= most_characters:
            break
    return text
