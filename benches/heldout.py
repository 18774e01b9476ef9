"""Evolves on each half of a data set in turn, and scores each winner on the other half.

    pip install scipy
    cargo build --release
    python benches/heldout.py WEIZMANN_FOLDER runs/heldout

That is twelve runs of five minutes on two threads. A run that is there already is only scored.
A row has the mean F over all images, its paired 99% intervals, and each winner's time to segment
against that of `fh`.
"""

import argparse
import json
import statistics
import subprocess
from pathlib import Path
from typing import Any

from scipy import stats  # type: ignore[import-untyped]

BASELINES = ["fh", "fh-adate"]
TIMINGS = 5


def bench(evoseg: Path, data: Path, run: Path) -> list[list[dict[str, Any]]]:
    """Each baseline's results on the run's test images, and then the winner's."""
    flags = ["--data", str(data), "--threads", "1", "--json"]
    printed = subprocess.check_output([str(evoseg), "-q", "bench", *BASELINES, str(run), *flags])
    return [method["images"] for method in json.loads(printed)["methods"]]


def seconds(passes: list[list[dict[str, Any]]]) -> float:
    """Each image's best time leaves out what other processes took."""
    return sum(min(result["seconds"] for result in image) for image in zip(*passes, strict=True))


def interval(own: list[float], baseline: list[float]) -> str:
    low, high = stats.ttest_rel(own, baseline).confidence_interval(0.99)
    return f"{(low + high) / 2:+.3f} ± {(high - low) / 2:.3f}"


def row(evoseg: Path, data: Path, runs: Path, spec: str, seed: int) -> list[str]:
    scores: list[list[float]] = [[] for _ in [*BASELINES, spec]]
    halves, times = [], []
    for fold in (0, 1):
        run = runs / f"{spec}-{seed}-{fold}"
        if not run.exists():
            command = [str(evoseg), "-q", "evolve", spec, "--data", str(data), "--out", str(run)]
            flags = f"--fold {fold} --seed {seed} --time 5m --threads 2".split()
            subprocess.run([*command, *flags], check=True, stdout=subprocess.DEVNULL)
        passes = [bench(evoseg, data, run) for _ in range(TIMINGS)]
        for known, images in zip(scores, passes[0], strict=True):
            known.extend(image["f"] for image in images)
        halves.append(f"{statistics.mean(image['f'] for image in passes[0][-1]):.3f}")
        own, original = (seconds([methods[i] for methods in passes]) for i in (-1, 0))
        times.append(f"{own / original:.2f}x")
    *baselines, winners = scores
    cells = [f"`{spec}`", str(seed), ", ".join(halves), f"{statistics.mean(winners):.3f}"]
    return [*cells, *(interval(winners, baseline) for baseline in baselines), ", ".join(times)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--evoseg", type=Path, default=Path("target/release/evoseg"))
    args = parser.parse_args()
    print("| Spec | Seed | Folds 0, 1 | Held-out F | Over `fh` | Over `fh-adate` | Time |")
    print("|---" * 7 + "|")
    for spec in ("fh", "fh-cues"):
        for seed in (1, 2, 3):
            cells = row(args.evoseg, args.data, args.runs, spec, seed)
            print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
