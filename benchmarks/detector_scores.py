"""Scores a detector on the `val` frames of YOLO-layout sets, for the model card."""

import argparse
import time

import cv2
import numpy as np

from overbore.evaluation.boxes import score_boxes
from overbore.pipe.camera.detector import Detector
from overbore.pipe.camera.labels import read_frames, read_pipes
from overbore.pipe.camera.teaching import compared

POINTING_IOU = 0.2


def poorer(image):
    """The frame from an old camera: 352 x 288, with another white balance and heavy compression."""
    small = cv2.resize(image, (352, 288), interpolation=cv2.INTER_AREA) * [1.1, 0.95, 0.75]
    packed = cv2.imencode(".jpg", small.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 40])[1]
    return cv2.imdecode(packed, cv2.IMREAD_COLOR)


def print_table(judged, strong):
    levels = strong, strong / 2, strong / 4
    print(f"AP and AUC; then precision and recall at IoU {POINTING_IOU}, of the boxes above each of {levels}")
    exact = score_boxes(judged, strong)
    loose = [score_boxes(judged, confidence, POINTING_IOU) for confidence in levels]
    for kind, row in exact.items():
        pairs = " | ".join(f"{scores[kind].precision:.2f}, {scores[kind].recall:.2f}" for scores in loose)
        print(f"| {kind} | {row.labels} | {row.average_precision:.3f} | {row.frame_auc:.3f} | {pairs} |")
    print(f"At IoU 0.5, above {strong}: precision {exact['mean'].precision:.2f}, recall {exact['mean'].recall:.2f}")


def print_interval(judged, pipes):
    groups = [[frame for frame, own in zip(judged, pipes, strict=True) if own == pipe] for pipe in sorted(set(pipes))]
    draws = np.random.default_rng(0).integers(len(groups), size=(100, len(groups)))
    means = [score_boxes([frame for index in drawn for frame in groups[index]], 1)["mean"] for drawn in draws]
    low, high = np.percentile([mean.average_precision for mean in means], [5, 95])
    print(f"mAP@0.5 with the {len(groups)} pipes resampled: {low:.2f} to {high:.2f} (90%)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", metavar="DATA.yaml")
    parser.add_argument("--detector")
    parser.add_argument("--groups", help="a table of each image's pipe, for an interval")
    parser.add_argument("--poorer", action="store_true", help=poorer.__doc__)
    options = parser.parse_args()
    detector = Detector(options.detector)
    frames = [frame for data in options.data for frame in read_frames(data, "val")]
    images = [poorer(frame.image()) if options.poorer else frame.image() for frame in frames]
    began = time.process_time()
    judged = [compared(detector, frame, image) for frame, image in zip(frames, images, strict=True)]
    print(f"{len(frames)} frames, {1000 * (time.process_time() - began) / len(frames):.0f} ms of CPU each")
    print_table(judged, detector.strong)
    if options.groups:
        print_interval(judged, read_pipes(options.groups, frames))


if __name__ == "__main__":
    main()
