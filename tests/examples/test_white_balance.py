"""examples/white_balance.py, from one image file to another."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

SCRIPT = Path(__file__).parents[2] / "examples" / "white_balance.py"


def balanced(folder, pixels, gamma):
    Image.fromarray(pixels).save(folder / "in.png")
    command = [sys.executable, SCRIPT, "in.png", "out.png", f"--gamma={gamma}"]
    subprocess.run(command, cwd=folder, check=True)
    return np.asarray(Image.open(folder / "out.png"))


@pytest.mark.parametrize("gamma", [1, 2.2])
def test_each_channel_gets_its_own_gain(tmp_path, gamma):
    pixels = np.random.default_rng(0).integers([256, 180, 90], size=(37, 53, 3)).astype(np.uint8)
    pixels[:4] = 255
    means = pixels.mean((0, 1), where=pixels < 255)
    expected = (255 * (pixels * means.mean() / means / 255) ** (1 / gamma)).clip(0, 255)
    assert abs(balanced(tmp_path, pixels, gamma) - expected).max() < 0.501


@pytest.mark.parametrize("value", [0, 255])
def test_black_and_white_stay_as_they_are(tmp_path, value):
    assert (balanced(tmp_path, np.full((2, 2), value, np.uint8), 1) == value).all()
