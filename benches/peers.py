"""Times `evoseg segment` against OpenCV and scikit-image, file to file on one thread.

    pip install opencv-contrib-python-headless scikit-image
    cargo build --release
    python benches/peers.py WEIZMANN_FOLDER

All three read the same grey PNG files, segment them at the paper's settings and write 16-bit PNG
labels. evoseg's time includes starting the process and compiling the rule. The peers' times leave
out starting Python and importing, and both use OpenCV's fast PNG codec.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.segmentation import felzenszwalb

Array = NDArray[Any]
Peer = Callable[[Array], Array]

SIGMA, SCALE, MIN_SIZE = 0.5, 1000, 20
MOSAIC_HEIGHT, MOSAIC_WIDTH = 3000, 4000

# A child's peak memory starts from its parent's size, so a small process must be the parent.
MEASURE_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak if sys.platform == "darwin" else peak * 1024)
"""


def opencv(image: Array) -> Array:
    segmenter = cv2.ximgproc.segmentation.createGraphSegmentation(SIGMA, SCALE, MIN_SIZE)
    return np.asarray(segmenter.processImage(image))


def scikit_image(image: Array) -> Array:
    labels = felzenszwalb(image, SCALE, SIGMA, MIN_SIZE, channel_axis=None)
    return np.asarray(labels)


PEERS: dict[str, Peer] = {"OpenCV": opencv, "scikit-image": scikit_image}


def read(path: Path, mode: int = cv2.IMREAD_GRAYSCALE) -> Array:
    image = cv2.imread(str(path), mode)
    if image is None:
        sys.exit(f"cannot read {path}")
    return image


def write(path: Path, image: Array) -> None:
    if not cv2.imwrite(str(path), image):
        sys.exit(f"cannot write {path}")


def mosaic(images: list[Array]) -> Array:
    """Fills columns from top to bottom with the images, over and over."""
    tiles = itertools.cycle(images)
    canvas = np.zeros((MOSAIC_HEIGHT, MOSAIC_WIDTH), np.uint8)
    step = min(image.shape[1] for image in images)
    for left in range(0, MOSAIC_WIDTH, step):
        top = 0
        while top < MOSAIC_HEIGHT:
            tile = next(tiles)[: MOSAIC_HEIGHT - top, : min(step, MOSAIC_WIDTH - left)]
            canvas[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
            top += tile.shape[0]
    return canvas


def run_peer(peer: Peer, files: list[Path], out: Path) -> None:
    for file in files:
        write(out / file.name, peer(read(file)).astype(np.uint16))


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def compare(title: str, files: list[Path], evoseg: Path, scratch: Path, repeats: int) -> None:
    outs = {name: scratch / title / name for name in ["evoseg", *PEERS]}
    for out in outs.values():
        out.mkdir(parents=True)
    flags = f"--threads 1 --sigma {SIGMA} --scale {SCALE} --min-size {MIN_SIZE}".split()
    command = [str(evoseg), "segment", *map(str, files), "--out", str(outs["evoseg"]), *flags]
    jobs: dict[str, Callable[[], object]] = {
        "evoseg": partial(subprocess.run, command, check=True, capture_output=True),
        **{name: partial(run_peer, peer, files, outs[name]) for name, peer in PEERS.items()},
    }
    # The tools take turns, so that a busy spell on the machine slows them alike.
    rounds = [{name: seconds(job) for name, job in jobs.items()} for _ in range(repeats)]
    best = {name: min(times[name] for times in rounds) for name in jobs}

    sizes = [read(file).size for file in files]
    megapixels = sum(sizes) / 1e6
    print(f"{title}: {len(files)} file(s), {megapixels:.1f} megapixels, best of {repeats}")
    print(f"  {'':14}{'seconds':>9}{'ms/MP':>8}{'vs evoseg':>11}{'segments':>10}")
    for name, taken in best.items():
        labels = (read(outs[name] / file.name, cv2.IMREAD_UNCHANGED) for file in files)
        segments = sum(int(ids.max()) + 1 for ids in labels)
        rate, ratio = 1000 * taken / megapixels, taken / best["evoseg"]
        print(f"  {name:14}{taken:9.3f}{rate:8.0f}{ratio:10.1f}x{segments:10}")
    peak = int(subprocess.check_output([sys.executable, "-S", "-c", MEASURE_PEAK, *command]))
    per_pixel = f", {peak / sizes[0]:.1f} bytes a pixel" if len(files) == 1 else ""
    print(f"  evoseg's peak memory: {peak / 1e6:.0f} MB{per_pixel}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("weizmann", type=Path, help="the folder of the Weizmann one-object set")
    parser.add_argument("--evoseg", type=Path, default=Path("target/release/evoseg"))
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    files = sorted(args.weizmann.glob("*/src_bw/[!.]*.png"))
    if not files:
        parser.error(f"{args.weizmann} has no images of the form NAME/src_bw/NAME.png")

    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        large = scratch / "mosaic.png"
        write(large, mosaic([read(file) for file in files]))
        compare("Weizmann", files, args.evoseg, scratch, args.repeats)
        compare("Mosaic", [large], args.evoseg, scratch, args.repeats)


if __name__ == "__main__":
    main()
