"""Answers questions about graphs with Higra, one line of JSON for each line of JSON.

A question holds `task`, `vertices`, `edges` and `weights`. The tasks are:

- `basins`: each vertex's basin in the watershed cut.
- `area`: each vertex's region in the watershed hierarchy by area, cut below `min_area`.
- `time`: the seconds that `bpt_canonical` takes, for each list of weights in `weights`.
"""

import json
import sys
import time
from typing import Any

import higra as hg  # type: ignore[import-untyped]
import numpy as np


def seconds_for_tree(graph: hg.UndirectedGraph, weights: np.typing.NDArray[np.float32]) -> float:
    start = time.perf_counter()
    hg.bpt_canonical(graph, weights)
    return time.perf_counter() - start


def answer(question: dict[str, Any]) -> object:
    graph = hg.UndirectedGraph(question["vertices"])
    graph.add_edges(*np.array(question["edges"]).T)
    weights = np.array(question["weights"], dtype=np.float32)
    match question["task"]:
        case "basins":
            return hg.labelisation_watershed(graph, weights).tolist()
        case "area":
            tree, areas = hg.watershed_hierarchy_by_area(graph, weights)
            level = question["min_area"] - 0.5
            return hg.labelisation_horizontal_cut_from_threshold(tree, areas, level).tolist()
        case "time":
            return [seconds_for_tree(graph, row) for row in weights]
        case unknown:
            raise ValueError(f"unknown task {unknown}")


def main() -> None:
    hg.set_num_threads(1)
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
