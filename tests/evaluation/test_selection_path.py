import numpy as np
import pytest
from samples import mixed_table, votes_of
from subjects import small_pool

from impanel import SelectiveClassifier, load, save
from impanel.selection import ConfusionEntropy, Greedy, SingleBest


def test_the_path_ends_at_the_panel_that_is_kept():
    # The first errs on one row and the second on two, but their mean on none.
    votes = votes_of(
        [[0.1, 0.1, 0.9, 0.4], [0.6, 0.6, 0.9, 0.9], [0.9, 0.9, 0.1, 0.2]], [0, 0, 1, 1]
    )
    path = Greedy("error").fit(votes).path_
    assert (path.members.tolist(), path.losses.tolist()) == ([0, 1], [0.25, 0])


@pytest.mark.parametrize("selector", [Greedy(), ConfusionEntropy(), SingleBest()])
def test_the_path_adds_up_to_the_weights_and_is_saved(selector, tmp_path):
    model = SelectiveClassifier(small_pool(), selector, cv=3, random_state=0).fit(*mixed_table())
    save(model, tmp_path / "model")
    path = load(tmp_path / "model").selector_.path_
    members, seats = np.unique(path.members, return_counts=True)
    assert members.tolist() == model.selector_.kept_.tolist()
    assert seats / seats.sum() == pytest.approx(model.selector_.weights_)
    assert path.losses[-1] == path.losses.min() == model.selector_.path_.losses[-1]
