"""The paper's scores: how badly an autoencoder of normal ground restores a window (section IV-C)."""

import numpy as np

from overbore.arrays import Floats, Image
from overbore.errors import UsageError
from overbore.radar.options import Options
from overbore.radar.scorers import Scorer, Trained, top_mean

ADOPTED = "depth5"  # Table V, row 4


def pool(errors: Floats, band: slice) -> dict[str, Floats]:
    """Every score of Tables III to V from maps of squared error (windows, rows, columns)."""
    scores = {"global": errors.mean(axis=(1, 2))}
    scores |= {f"top{percent}": top_mean(errors, percent) for percent in (1, 2, 5, 10)}  # eq. 2
    scores |= {f"depth{percent}": top_mean(errors[:, band], percent) for percent in (1, 5)}  # eq. 3
    return {"score": scores[ADOPTED], **scores}


def train(training: Image, validation: Image, options: Options) -> Trained:
    """Train the autoencoder of Table II."""
    try:
        import onnx  # noqa: F401  (torch asks for it only at the export, after all the training)

        from overbore.training import autoencoder
    except ImportError as error:
        problem = f"training the autoencoder needs {error.name}"
        raise UsageError("--method paper", problem, "Install overbore with the extra `train`.") from error
    weights, losses = autoencoder.train(training, validation, options.epochs, options.seed)
    return Trained(weights, tuple(losses))


def scorer(weights: bytes) -> Scorer:
    """Score windows with a trained autoencoder."""
    from overbore.inference import Network

    network = Network(weights, "--model")

    def score(windows: Image, band: slice) -> dict[str, Floats]:
        given = windows[:, None].astype(np.float32) / 255
        return pool((given - network(given)[0])[:, 0] ** 2, band)

    return score
