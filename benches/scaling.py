"""Times each command that reads images, as their size, number and objects grow tenfold.

    cargo build --release
    python benches/scaling.py

The images are noisy grids of squares that this script draws, unless a row says that they are flat.
Each cell is the processor time and the peak memory of one run on one thread.
"""

import argparse
import math
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

# A child's peak memory starts from its parent's size, so a small process must be the parent.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""

COMMANDS = {
    "segment": "segment data/images --out labels --format tiff",
    "bench": "bench fh --data data --split all",
    "check": "check fh --data data",
    "learn": "learn cc --data data --out model",
    "evolve": "evolve fh --data data --evaluations 1 --out run",
    "inspect": "inspect run@best",
    "report": "report run",
}


@dataclass(frozen=True)
class Row:
    images: int
    side: int
    objects: int
    is_flat: bool = False
    commands: tuple[str, ...] = tuple(COMMANDS)


ROWS = [
    Row(10, 64, 1),
    Row(100, 64, 1),
    Row(1000, 64, 1),
    Row(2, 224, 100),
    Row(2, 707, 1),
    Row(2, 707, 100),
    Row(2, 707, 10_000),
    Row(2, 707, 100, is_flat=True),
    Row(2, 2236, 100),
    Row(1, 7071, 100, commands=("segment", "bench")),
    Row(1, 7071, 100, is_flat=True, commands=("segment", "bench")),
]


def draw(row: Row, folder: Path) -> None:
    rng = np.random.default_rng(0)
    across = math.isqrt(row.objects)
    places = (np.arange(row.side) * across / row.side).astype(np.float32)
    cells, inside = places.astype(np.uint16), abs(places % 1 - 0.5) < 0.35
    labels = (1 + cells[:, None] * across + cells) * (inside[:, None] & inside)
    for name in ["images", "labels"]:
        (folder / name).mkdir(parents=True)
    for index in range(row.images):
        shades = rng.integers(90, 200, row.objects + 1, np.uint8)
        shades[0] = 60
        image = shades[labels] + rng.integers(0, 40, labels.shape, np.uint8)
        if row.is_flat:
            image.fill(index)
        cv2.imwrite(str(folder / "images" / f"{index}.png"), image)
        cv2.imwrite(str(folder / "labels" / f"{index}.png"), labels)


def measure(evoseg: Path, arguments: str, folder: Path) -> str:
    command = [sys.executable, "-S", "-c", MEASURE, str(evoseg), "-q", "--threads", "1"]
    seconds, peak = subprocess.check_output([*command, *arguments.split()], cwd=folder).split()
    return f"{float(seconds):.2f} s, {int(peak) / 1e6:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--evoseg", type=Path, default=Path("target/release/evoseg"))
    evoseg = parser.parse_args().evoseg.resolve()
    print("| Images | Size | Objects | " + " | ".join(f"`{name}`" for name in COMMANDS) + " |")
    print("|---" * (3 + len(COMMANDS)) + "|")
    for row in ROWS:
        with tempfile.TemporaryDirectory() as scratch:
            draw(row, Path(scratch) / "data")
            size = f"{row.side}x{row.side}" + (", flat" if row.is_flat else "")
            cells = [f"{row.images:,}", size, f"{row.objects:,}"] + [
                measure(evoseg, arguments, Path(scratch)) if name in row.commands else ""
                for name, arguments in COMMANDS.items()
            ]
            print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
