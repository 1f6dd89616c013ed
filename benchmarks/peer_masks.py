"""The script that a researcher would write: `python peer_masks.py TRUE PREDICTED`."""

import sys
from pathlib import Path

import cv2
import numpy as np

SIDE = 8  # background and seven classes

if __name__ == "__main__":
    true, predicted = map(Path, sys.argv[1:])
    counts = np.zeros(SIDE * SIDE, dtype=np.int64)
    for path in sorted(true.glob("*/*.png")):
        pair = [
            cv2.imread(own, cv2.IMREAD_GRAYSCALE)
            for own in (path, predicted / path.relative_to(true))
        ]
        counts += np.bincount((pair[0] * SIDE + pair[1]).ravel(), minlength=SIDE * SIDE)
    confusion = counts.reshape(SIDE, SIDE)
    shared = np.diag(confusion)
    print((shared / (confusion.sum(axis=0) + confusion.sum(axis=1) - shared))[1:].mean())
