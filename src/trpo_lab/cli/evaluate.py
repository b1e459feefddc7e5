"""`trpo-lab evaluate`: a saved policy on Gymnasium's own environment."""

import os
import statistics
from collections.abc import Callable
from pathlib import Path

import gymnasium
import numpy as np
from PIL import Image

from trpo_lab.envs.catalog import make_gymnasium, max_steps, seeded_reset, take_step
from trpo_lab.envs.global_random import GlobalRandom
from trpo_lab.envs.instance import action_mask
from trpo_lab.errors import UserError
from trpo_lab.execution.saved_policy import SavedPolicy, load_policy

_MOST_FRAMES = 1000
_LARGEST_FRAME = (480, 480)
_SHORTEST_FRAME_MS = 20  # browsers slow down anything faster


def show_evaluation(run: str, episodes: int, seed: int, gif: Path | None, config_dir: Path | None) -> None:
    if gif and gif.suffix.lower() != ".gif":
        raise UserError(f"--gif needs a file name that ends in .gif, not '{gif}'.")
    policy = load_policy(run, config_dir)
    seeds = np.random.SeedSequence(seed).generate_state(episodes).tolist()
    with GlobalRandom(seed), make_gymnasium(policy.env_id, policy.env_kwargs) as env:
        returns = [_episode(env, policy, each) for each in seeds]
    spread = f", standard deviation {statistics.stdev(returns):.6g}" if episodes > 1 else ""
    print(f"{policy.env_id}: mean return {statistics.fmean(returns):.6g} over {episodes} episodes{spread}.")
    if gif:
        with GlobalRandom(seed):
            _film(policy, seeds[0], gif)
        print(f"GIF: {gif}")


def _episode(
    env: gymnasium.Env, policy: SavedPolicy, seed: int, on_step: Callable[[], None] = lambda: None
) -> float:
    (observation, info), total = seeded_reset(env, seed), 0.0
    policy.reset()
    for _ in range(max_steps(env) or policy.settings.eval.max_steps):
        on_step()
        observation, reward, terminated, truncated, info = take_step(
            env, policy(observation, action_mask(env, info))
        )
        total += reward
        if terminated or truncated:
            break
    return total


def _film(policy: SavedPolicy, seed: int, path: Path) -> None:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    frames: list[Image.Image] = []
    with make_gymnasium(policy.env_id, policy.env_kwargs) as plain:
        if "rgb_array" not in plain.metadata.get("render_modes", ()):
            raise UserError(f"{policy.env_id} cannot draw itself, so there is no GIF.")
    with make_gymnasium(policy.env_id, policy.env_kwargs, render_mode="rgb_array") as env:

        def draw() -> None:
            if len(frames) < _MOST_FRAMES:
                frames.append(_frame(env))

        _episode(env, policy, seed, draw)
        milliseconds = 1000 / env.metadata.get("render_fps", 30)
    every = int(np.ceil(_SHORTEST_FRAME_MS / milliseconds))
    frames[0].save(
        path, save_all=True, append_images=frames[every::every], duration=every * milliseconds, loop=0
    )


def _frame(env: gymnasium.Env) -> Image.Image:
    try:
        image = Image.fromarray(np.asarray(env.render()))
    except gymnasium.error.DependencyNotInstalled:
        raise UserError('A GIF of this environment needs pygame: pip install ".[gif]"') from None
    except Exception as error:
        raise UserError(
            f"The environment could not be drawn: {error}\n"
            "With no screen, MuJoCo needs MUJOCO_GL=egl or osmesa."
        ) from None
    image.thumbnail(_LARGEST_FRAME)
    return image
