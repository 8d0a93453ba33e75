"""examples/records.c, with conditions typed at its prompt."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np

ROW = np.arange(1_000_000)
PRICE, WEIGHT = ROW * 7919 % 100_000 / 100, ROW * 31 % 400 / 8
QUANTITY, REGION, SHIPPED = 1 + ROW * 13 % 50, ROW % 7, ROW % 3 != 0


def replies(*lines):
    program = Path(os.environ["KERNLET_BUILD"], "bin", "kernlet_records")
    run = subprocess.run(program, input="".join(lines), capture_output=True, text=True, check=True)
    return re.split(r"(?m)^> ", run.stdout)[1:-1]


def test_matches_are_counted_and_the_first_are_shown():
    conditions = {
        "price * quantity > 45000 && !shipped\n": (PRICE * QUANTITY > 45000) & ~SHIPPED,
        "region == 3 && weight < 0.2\r\n": (REGION == 3) & (WEIGHT < 0.2),
        "id > 999998\n": ROW >= 999_998,
        "true\n": ROW >= 0,
        "price < 0": PRICE < 0,
    }
    for reply, matches in zip(replies(*conditions), conditions.values(), strict=True):
        assert reply.startswith(f"{matches.sum()} of 1000000 orders match")
        assert list(map(int, re.findall(r"id (\d+)", reply))) == list(ROW[matches][:5] + 1)


def test_a_mistake_is_explained_and_the_prompt_returns():
    misspelt, chained, unfinished, good = replies(
        "prise > 3\n", "1 < region < 4\n", "price >\n", "id == 7\n"
    )
    assert "'price'" in misspelt and "^" in misspelt
    assert "&&" in chained
    assert "price >" in unfinished
    assert good.startswith("1 of ")
