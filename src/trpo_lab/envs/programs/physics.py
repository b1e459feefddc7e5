"""Steps many copies of a MuJoCo model through one `MjData`, which therefore stays in the cache."""

import mujoco
import numpy as np

from trpo_lab.envs.mujoco_setup import configure
from trpo_lab.envs.programs.lean_model import lean_model

# The solver starts from its last answer, so the warm start is as much a part of the state as the positions.
FIELDS = sum(
    int(getattr(mujoco.mjtState, f"mjSTATE_{name}")) for name in ("QPOS", "QVEL", "WARMSTART", "CTRL")
)
TORSO = 1


class Physics:
    """One of Gymnasium's models.

    A state [variable, copy] is the positions, the velocities and the warm start. With `contacts`, the torso's
    x and the external force on each body follow, as the engine last computed them.
    """

    def __init__(self, model_file: str, substeps: int, contacts: bool) -> None:
        configure()
        model = lean_model(model_file)
        self.model, self._data = model, mujoco.MjData(model)
        self._substeps, self._contacts = substeps, contacts
        self._carried = model.nq + 2 * model.nv
        self.dt = model.opt.timestep * substeps
        self.position, self.velocity = slice(0, model.nq), slice(model.nq, model.nq + model.nv)
        self.x = self._carried if contacts else 0
        self.forces = slice(self._carried + 1, None)
        self.size = self._carried + (1 + 6 * model.nbody if contacts else 0)

    def settle(self, state: np.ndarray) -> None:
        """Complete a first state, of which the positions and velocities are set and the rest is 0."""
        state[self.x] = state[0]

    def step(self, state: np.ndarray, control: np.ndarray) -> None:
        """Advance `state` in place under `control` [action, copy]."""
        model, data, substeps, carried = self.model, self._data, self._substeps, self._carried
        rows = np.empty((state.shape[1], carried + model.nu))
        rows[:, :carried], rows[:, carried:] = state[:carried].T, control.T
        for copy, row in enumerate(rows):
            mujoco.mj_setState(model, data, row, FIELDS)
            mujoco.mj_step(model, data, substeps)
            mujoco.mj_getState(model, data, row, FIELDS)
            if self._contacts:
                mujoco.mj_rnePostConstraint(model, data)
                state[self.x, copy], state[self.forces, copy] = data.xpos[TORSO, 0], data.cfrc_ext.ravel()
        state[:carried] = rows[:, :carried].T
