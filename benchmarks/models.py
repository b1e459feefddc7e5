"""Times modules beside SB3-contrib with the same networks, at equal work. `cnn` needs `pip install minatar`.

python benchmarks/models.py [module] [cnn] [gru] [--repeats N]
"""

import argparse
import math
import sys
from pathlib import Path

import gymnasium
from sb3_peer import Setup
from speed import Work, equal_work
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from timing import print_table
from torch import Tensor, nn

EXAMPLES = Path(__file__).parents[1] / "examples/models"
sys.path.append(str(EXAMPLES))


class ResidualBody(BaseFeaturesExtractor):
    def __init__(self, space: gymnasium.Space) -> None:
        from residual import Residual

        super().__init__(space, 32)
        self.body = Residual(space.shape, 1)
        self.body.head = nn.Identity()

    def forward(self, observation: Tensor) -> Tensor:
        return self.body(observation)


class ConvolutionalBody(BaseFeaturesExtractor):
    def __init__(self, space: gymnasium.Space) -> None:
        super().__init__(space, 16 * math.prod(side - 2 for side in space.shape[:2]))
        self.layers = nn.Sequential(nn.Conv2d(space.shape[2], 16, 3), nn.ReLU(), nn.Flatten())

    def forward(self, observation: Tensor) -> Tensor:
        return self.layers(observation.permute(0, 3, 1, 2))


def both(*settings: str) -> list[str]:
    return [f"{network}.{each}" for network in ("policy", "critic") for each in settings]


OWN = [f"hydra.searchpath=['{EXAMPLES}']"]
PPO = ["variant=ppo", "variant.epochs=5", "variant.minibatch=512"]
PEER_PPO = {"n_steps": 128, "batch_size": 512, "n_epochs": 5}
APART = {"share_features_extractor": False}
CASES = {
    "module": Work(
        "10 runs of a small module, TRPO, CartPole-v1",
        Setup("CartPole-v1").changed(
            policy_kwargs=APART | {"features_extractor_class": ResidualBody, "net_arch": []}
        ),
        10,
        overrides=[*OWN, *both("model=residual:Residual")],
    ),
    "cnn": Work(
        "10 runs of cnn, TRPO, MinAtar Breakout",
        Setup("breakout:Breakout-v0").changed(
            policy_kwargs=APART
            | {"features_extractor_class": ConvolutionalBody, "net_arch": [64, 64], "activation_fn": nn.ReLU}
        ),
        10,
        steps=20_480,
        peer_steps=20_480,
        overrides=[*OWN, *both("model=cnn", "activation=relu"), "normalize.observations=false"],
    ),
    # SB3-contrib's only recurrent method is PPO with an LSTM, which has four gates to a GRU's three.
    "gru": Work(
        "10 runs of gru, PPO, CartPole-v1",
        Setup(
            "CartPole-v1",
            recurrent=True,
            keywords=PEER_PPO | {"policy_kwargs": {"lstm_hidden_size": 64, "net_arch": [64]}},
        ),
        10,
        steps=20_480,
        peer_steps=20_480,
        overrides=[*PPO, *both("model=gru")],
    ),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", choices=CASES)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print_table("models", equal_work([CASES[name] for name in options.cases or CASES], options.repeats))
