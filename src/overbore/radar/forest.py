"""The paper's classical baseline (section V-G): an Isolation Forest, kept as plain arrays rather than a pickle."""

import io

import numpy as np

from overbore.arrays import Floats, Image
from overbore.radar.options import Options
from overbore.radar.scorers import Scorer, Trained

POOL = 4  # the paper does not name its features; ours are the pixels, averaged down to 32 by 32
TREES = 100
DEEPEST = 8  # of a tree grown on 256 samples


def features(windows: Image) -> Floats:
    """(windows, 1024) mean grey values."""
    count, rows, columns = windows.shape
    cells = windows.reshape(count, rows // POOL, POOL, columns // POOL, POOL)
    return cells.mean(axis=(2, 4), dtype=np.float32).reshape(count, -1)


def train(training: Image, _validation: Image, options: Options) -> Trained:
    """Grow the forest, and lay its trees out as (trees, nodes) arrays in which a leaf leads to itself."""
    from sklearn.ensemble import IsolationForest

    forest = IsolationForest(n_estimators=TREES, random_state=options.seed).fit(features(training))
    trees = [estimator.tree_ for estimator in forest.estimators_]
    shape = (TREES, max(tree.node_count for tree in trees))
    left, right, feature = np.zeros((3, *shape), np.int32)
    threshold, length = np.zeros((2, *shape))
    for row, tree in enumerate(trees):
        nodes, leaf = np.arange(tree.node_count), tree.children_left < 0
        left[row, nodes] = np.where(leaf, nodes, tree.children_left)
        right[row, nodes] = np.where(leaf, nodes, tree.children_right)
        feature[row, nodes], threshold[row, nodes] = np.maximum(tree.feature, 0), tree.threshold
        length[row, nodes] = tree.compute_node_depths() - 1 + _usual_length(tree.n_node_samples)
    length /= max(float(_usual_length(np.array(forest.max_samples_))), 1.0)
    file = io.BytesIO()
    np.savez(file, left=left, right=right, feature=feature, threshold=threshold, length=length)
    return Trained(file.getvalue())


def scorer(weights: bytes) -> Scorer:
    """Score windows by how soon the trees isolate them: about 0.5 is normal, and 1 is alone."""
    stored = dict(np.load(io.BytesIO(weights)))

    def score(windows: Image, _band: slice) -> dict[str, Floats]:
        values = features(windows)
        tree = np.arange(TREES)
        node = np.zeros((len(values), TREES), np.int32)
        for _ in range(DEEPEST):
            below = np.take_along_axis(values, stored["feature"][tree, node], 1) <= stored["threshold"][tree, node]
            node = np.where(below, stored["left"][tree, node], stored["right"][tree, node])
        return {"score": 2 ** -stored["length"][tree, node].mean(axis=1)}

    return score


def _usual_length(samples: Floats) -> Floats:
    """The mean depth at which a random tree isolates one of so many samples."""
    many = np.maximum(samples, 3)
    return np.where(samples > 2, 2 * (np.log(many - 1) + np.euler_gamma - (many - 1) / many), samples - 1.0)
