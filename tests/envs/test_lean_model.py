import gymnasium
import mujoco
import numpy as np
import pytest

from trpo_lab.envs.programs.lean_model import lean_model
from trpo_lab.envs.programs.locomotion import Ant, HalfCheetah, Hopper, Swimmer, Walker

TASKS = {
    "Hopper-v5": Hopper,
    "HalfCheetah-v5": HalfCheetah,
    "Walker2d-v5": Walker,
    "Swimmer-v5": Swimmer,
    "Ant-v5": Ant,
}
POSES = 2000
CONTACT = ("geom", "dim", "dist", "pos", "frame", "includemargin", "friction", "solref", "solimp")


def contacts_and_accelerations(model, data, position):
    mujoco.mj_resetData(model, data)
    data.qpos[:] = position
    mujoco.mj_forward(model, data)
    return [getattr(data.contact, name).tolist() for name in CONTACT] + [data.qacc.tolist()]


@pytest.mark.filterwarnings("ignore:MuJoCo")
@pytest.mark.parametrize("name", TASKS)
def test_any_pose_has_gymnasiums_contacts_in_its_order(name):
    """Poses that training seldom reaches too: upside down, sunk into the floor, folded onto itself."""
    theirs, ours = gymnasium.make(name).unwrapped.model, lean_model(TASKS[name].model_file)
    their_data, our_data = mujoco.MjData(theirs), mujoco.MjData(ours)
    rng, touched = np.random.default_rng(0), set()
    height = 2 if name == "Ant-v5" else 1
    for _ in range(POSES):
        position = rng.uniform(-np.pi, np.pi, theirs.nq)
        position[height] = theirs.qpos0[height] + rng.uniform(-1.3, 0.3)
        expected = contacts_and_accelerations(theirs, their_data, position)
        assert contacts_and_accelerations(ours, our_data, position) == expected
        touched |= set(map(tuple, expected[0]))
    assert len(touched) == ours.npair
