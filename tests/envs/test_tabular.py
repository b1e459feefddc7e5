import numpy as np
import pytest

from trpo_lab.envs.tabular import tabular_model
from trpo_lab.errors import UserError


def best_value(model, gamma):
    value = np.zeros_like(model.start)
    for _ in range(40):
        value = (model.reward + gamma * model.transition @ value).max(axis=1)
    return model.start @ value


@pytest.mark.parametrize("env_id", ["FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4"])
def test_models_are_distributions_with_absorbing_ends(env_id):
    transition, reward, start, terminal = tabular_model(env_id, {})
    np.testing.assert_allclose(transition.sum(axis=-1), 1)
    assert start.sum() == pytest.approx(1)
    assert terminal.any() and not reward[terminal].any()
    assert (transition[terminal, :, terminal] == 1).all()


def test_best_values_are_those_of_the_shortest_paths():
    # Six moves cross the lake, and only the last is paid. Thirteen skirt the cliff, at a cost of 1 each.
    assert best_value(tabular_model("FrozenLake-v1", {"is_slippery": False}), 0.9) == pytest.approx(0.9**5)
    assert best_value(tabular_model("CliffWalking-v1", {}), 1.0) == -13


def test_slips_into_one_cell_add_up():
    # Going left from the corner, both the move and the slip upward meet a wall.
    np.testing.assert_allclose(tabular_model("FrozenLake-v1", {}).transition[0, 0, [0, 4]], [2 / 3, 1 / 3])


@pytest.mark.parametrize(
    ("env_id", "kwargs"), [("CartPole-v1", {}), ("Blackjack-v1", {}), ("Taxi-v4", {"fickle_passenger": True})]
)
def test_an_environment_with_no_full_table_is_refused(env_id, kwargs):
    with pytest.raises(UserError, match="table"):
        tabular_model(env_id, kwargs)
