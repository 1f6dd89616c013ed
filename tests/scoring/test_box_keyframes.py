"""Scoring boxes from Python, with labels that the user has made."""

import numpy as np
import pytest

from surgboard import Boxes, BoxLabels, InputError, Task, score

BOX = [10.0, 10.0, 50.0, 50.0]


def box_score(keyframes):
    """One true box on frame 0. It is found, but a false box on frame 5 has a higher score."""
    labels = BoxLabels(np.array(keyframes), np.array([0]), np.array([BOX]), np.array([[True]]))
    found = Boxes(np.array([0, 5]), np.array([BOX, BOX]), np.array([[0.6], [0.9]]))
    return score(Task("instrument", ["grasper"]), [labels], [found]).metrics["map"]


def test_keyframes_out_of_order_cannot_hide_a_false_box():
    assert box_score([0, 5, 10]) == 0.5
    with pytest.raises(InputError, match="must be in rising order, but 5 comes after 10"):
        box_score([0, 10, 5])
