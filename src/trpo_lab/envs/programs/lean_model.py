"""Gymnasium's MuJoCo models, less the work that changes no simulated number."""

import warnings
from collections.abc import Iterator
from importlib.resources import files
from itertools import combinations
from typing import Any

import mujoco


def lean_model(model_file: str) -> mujoco.MjModel:
    with warnings.catch_warnings(action="ignore"):
        spec = mujoco.MjSpec.from_file(str(files("gymnasium") / "envs/mujoco/assets" / model_file))
        original, geoms = spec.compile(), spec.geoms
        for for_rendering in (*spec.cameras, *spec.lights):
            spec.delete(for_rendering)
        # A robot has about ten pairs that can touch. Testing each is faster than searching for near ones.
        for first, second in _may_touch(original):
            spec.add_pair(
                geomname1=geoms[first].name, geomname2=geoms[second].name, **_contact(original, first, second)
            )
        for geom in geoms:
            geom.contype = geom.conaffinity = 0
        model = spec.compile()
    # A single robot is a single island, so looking for islands finds nothing.
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_ISLAND)
    if not model.npair:
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
    return model


def _may_touch(model: mujoco.MjModel) -> Iterator[tuple[int, int]]:
    """The engine's filter: the masks agree, and the parts are neither welded nor jointed together."""
    kind, affinity = model.geom_contype, model.geom_conaffinity
    part = model.body_weldid[model.geom_bodyid]
    parent = model.body_weldid[model.body_parentid[part]]
    for a, b in combinations(range(model.ngeom), 2):
        is_jointed = part[a] and part[b] and (part[a] == parent[b] or part[b] == parent[a])
        if (kind[a] & affinity[b] or kind[b] & affinity[a]) and part[a] != part[b] and not is_jointed:
            yield a, b


def _contact(model: mujoco.MjModel, *geoms: int) -> dict[str, Any]:
    """As the engine combines two geoms of equal priority, under the default `opt.solmix`."""
    both = list(geoms)
    sliding, torsion, rolling = model.geom_friction[both].max(0)
    return {
        "condim": model.geom_condim[both].max(),
        "friction": [sliding, sliding, torsion, rolling, rolling],
        "solref": model.geom_solref[both].mean(0),
        "solimp": model.geom_solimp[both].mean(0),
        "margin": model.geom_margin[both].sum(),
        "gap": model.geom_gap[both].sum(),
    }
