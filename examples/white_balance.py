"""Removes a photograph's colour cast, so that its average is grey. It needs Pillow."""

import argparse
from typing import Any

import numpy
from PIL import Image, ImageOps

import kernlet


def balance(pixels: Any, gamma: float) -> Any:
    """Takes bytes of shape (height, width, 3), from NumPy or, on a GPU, from CuPy or PyTorch."""
    # Clipped values say nothing about the light.
    usable = {"p": pixels.reshape(-1, 3), "axis": 0, "filter": "p < 255"}
    totals, counts = kernlet.sum("p", **usable), kernlet.count("true", **usable)
    means = kernlet.map("max((float)total / max(n, 1), 1)", total=totals, n=counts)
    # The three means broadcast over the pixels, and a float that is stored as a byte saturates.
    return kernlet.map(
        "float level = p * grey / mean / 255; round(255 * pow(level, 1 / gamma))",
        p=pixels,
        mean=means,
        grey=float(means.mean()),
        gamma=gamma,
        dtype="u8",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input")
    parser.add_argument("output")
    parser.add_argument("--gamma", type=float, default=1.0, help="above 1 brightens the shadows")
    arguments = parser.parse_args()
    if not arguments.gamma > 0:
        parser.error("--gamma must be above 0")
    try:
        with Image.open(arguments.input) as image:
            pixels = numpy.asarray(ImageOps.exif_transpose(image).convert("RGB"))
        Image.fromarray(balance(pixels, arguments.gamma)).save(arguments.output)
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
