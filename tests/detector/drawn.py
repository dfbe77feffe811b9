"""Small pictures of a pipe, and label sets made of them."""

import cv2
import numpy as np


def bore(rows=480, columns=640, seed=0):
    """A plain wall that darkens towards the vanishing point."""
    down, right = np.mgrid[:rows, :columns]
    light = 170 * np.tanh(3 * np.hypot(down / rows - 0.5, right / columns - 0.5))
    noise = np.random.default_rng(seed).normal(0, 2, (rows, columns, 1))
    return (light[..., None] * [0.9, 0.97, 1] + noise).clip(0, 255).astype(np.uint8)


def lettered(image, words, corner, banner=False):
    """The picture with a recorder's text on it, and which pixels that changed."""
    drawn, size = image.copy(), len(image) / 600
    if banner:
        (width, height), _ = cv2.getTextSize(words, cv2.FONT_HERSHEY_SIMPLEX, size, 2)
        (x, y), pad = corner, height // 2
        cv2.rectangle(drawn, (x - pad, y - height - pad), (x + width + pad, y + pad), (0, 0, 0), -1)
    cv2.putText(drawn, words, corner, cv2.FONT_HERSHEY_SIMPLEX, size, (255, 255, 255), 2, cv2.LINE_AA)
    return drawn, (drawn != image).any(axis=2)


def label_set(folder, train=8, val=0, name="obstacle"):
    """Frames that each show one red block, four to a pipe. Gives data.yaml; pipes.csv lies beside it."""
    rng, pipes = np.random.default_rng(1), ["image,pipe"]
    for index in range(train + val):
        split = "train" if index < train else "val"
        for part in ("images", "labels"):
            (folder / part / split).mkdir(parents=True, exist_ok=True)
        image, (x, y) = bore(96, 128, index), rng.integers([4, 4], [76, 56])
        image[y : y + 36, x : x + 48] = (30, 40, 220)
        cv2.imwrite(str(folder / f"images/{split}/{index:02}.png"), image)
        (folder / f"labels/{split}/{index:02}.txt").write_text(f"0 {(x + 24) / 128} {(y + 18) / 96} 0.375 0.375\n")
        pipes.append(f"{index:02}.png,P{index // 4}")
    (folder / "pipes.csv").write_text("\n".join(pipes))
    (folder / "data.yaml").write_text(f"train: images/train\nnames: [{name}]\n" + "val: images/val\n" * bool(val))
    return folder / "data.yaml"
