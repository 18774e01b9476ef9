"""Prints the labels that an exported segmenter gives each line's image."""

import importlib
import sys

import numpy as np

segment = importlib.import_module("segmenter").segment
for line in sys.stdin:
    width, height, channels, *values = map(int, line.split())
    shape = (height, width) if channels == 1 else (height, width, channels)
    image = np.array(values, np.uint8).reshape(shape)
    try:
        labels = segment(image)
    except ArithmeticError:
        print("failed")
        continue
    assert labels.shape == (height, width)
    assert (segment(image.astype(np.uint16) * 257, white=65535) == labels).all()
    print(*labels.ravel())
