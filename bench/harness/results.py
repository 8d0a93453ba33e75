"""Measured rows, their targets, and whether those are met."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

KERNLET = "kernlet"  # The first build: the one that targets judge.
FLOOR = "floor"


def build_name(index: int) -> str:
    return f"{KERNLET} {index + 1}" if index else KERNLET


@dataclass(frozen=True)
class Target:
    """kernlet is to run at `speed` times the speed of the fastest of `against`."""

    speed: float
    against: tuple[str, ...]
    is_must: bool
    or_ahead_of: tuple[str, ...] = ()  # Beating every one of these serves as well.


def must(speed: float, *against: str, or_ahead_of: tuple[str, ...] = ()) -> Target:
    return Target(speed, against, True, or_ahead_of)


def goal(speed: float, *against: str) -> Target:
    return Target(speed, against, False)


@dataclass
class Row:
    """One case: each contender's time in microseconds, or why it has none."""

    section: str
    case: str
    targets: tuple[Target, ...] = ()
    times: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)

    def speed(self, *against: str) -> float | None:
        """The best time among `against` over kernlet's: above 1, kernlet is faster."""
        others = [self.times[name] for name in against if name in self.times]
        return min(others) / self.times[KERNLET] if others and KERNLET in self.times else None

    def margin(self, *targets: Target) -> float:
        """The least speed as a fraction of its target, among those that were measured."""
        return min(map(self._margin, targets), default=math.inf)

    def _margin(self, target: Target) -> float:
        margin = (self.speed(*target.against) or math.inf) / target.speed
        if set(target.or_ahead_of) <= self.times.keys():
            return max(margin, self.speed(*target.or_ahead_of) or 0)
        return margin

    @property
    def musts(self) -> tuple[Target, ...]:
        return tuple(target for target in self.targets if target.is_must)

    @property
    def verdict(self) -> str:
        """On the Musts. "open" means that none is missed, but one lacks a time that it needs."""
        if KERNLET in self.failures:
            return "FAILED"
        if not self.musts:
            return ""
        if KERNLET not in self.times:
            return "not run"
        if self.margin(*self.musts) < 1:
            return "MISSED"
        needed = {name for target in self.musts for name in target.against}
        return "met" if needed <= self.times.keys() else "open"

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        targets = tuple(
            Target(t["speed"], tuple(t["against"]), t["is_must"], tuple(t["or_ahead_of"]))
            for t in data["targets"]
        )
        times, failures, missing = data["times"], data["failures"], data["missing"]
        return cls(data["section"], data["case"], targets, times, failures, missing)


@dataclass
class Results:
    setting: dict[str, str] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)

    def sections(self) -> dict[str, list[Row]]:
        """The rows in which kernlet ran or failed."""
        sections: dict[str, list[Row]] = {}
        for row in self.rows:
            if KERNLET in row.times or KERNLET in row.failures:
                sections.setdefault(row.section, []).append(row)
        return sections

    def update(self, later: Self) -> None:
        """Takes in another run. A case that ran in both keeps its place, with the later row."""
        rows = {(row.section, row.case): row for row in self.rows}
        rows |= {(row.section, row.case): row for ran in later.sections().values() for row in ran}
        self.rows = list(rows.values())
        for key, value in later.setting.items():
            earlier = self.setting.setdefault(key, value)
            if value not in earlier.split("; "):
                self.setting[key] += f"; {value}"

    def save(self, path: Path) -> None:
        rows = [asdict(row) | {"verdict": row.verdict} for row in self.rows]
        path.write_text(json.dumps({"setting": self.setting, "rows": rows}, indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        data = json.loads(path.read_text())
        return cls(data["setting"], [Row.from_json(row) for row in data["rows"]])


def contenders(rows: list[Row]) -> tuple[list[str], list[str]]:
    """The builds of kernlet that have times in `rows`, and what they are compared with."""
    names = dict.fromkeys([KERNLET, *(name for row in rows for name in row.times)])
    builds = [name for name in names if name.startswith(KERNLET)]
    return builds, [name for name in names if name not in builds]
