"""The exercise's data: spots around a phone mast, with and without signal."""

import math
import random
from typing import Any

# Far from the small seeds that people train on, so that the test spots are new.
TEST_SEED = 1_000_003
TEST_SPOTS = 2000


def make_survey(n: int, seed: int) -> tuple[list[list[float]], list[str]]:
    """Spots as [km east, km north]. Those near (5, 5) have signal; one in ten is flipped."""
    rng = random.Random(seed)
    spots, labels = [], []
    for _ in range(n):
        east, north = round(rng.uniform(0, 10), 1), round(rng.uniform(0, 10), 1)
        in_range = math.hypot(east - 5, north - 5) <= 3.5
        flipped = rng.random() < 0.1
        spots.append([east, north])
        labels.append("signal" if in_range != flipped else "none")
    return spots, labels


def tree_stats(tree: Any) -> tuple[int, int, float]:
    """The leaves and depth of a tree from `grow_tree`, and its accuracy on new spots."""
    leaves, depth, level = 0, -1, [tree]
    while level:
        splits = [node for node in level if isinstance(node, dict)]
        leaves += len(level) - len(splits)
        depth += 1
        level = [split[side] for split in splits for side in ("left", "right")]
    spots = zip(*make_survey(TEST_SPOTS, TEST_SEED), strict=True)
    return leaves, depth, sum(_predict(tree, spot) == label for spot, label in spots) / TEST_SPOTS


def _predict(node: Any, row: list[float]) -> Any:
    while isinstance(node, dict):
        node = node["left" if row[node["feature"]] <= node["threshold"] else "right"]
    return node
