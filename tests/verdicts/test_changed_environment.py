"""Arms that were trained before and after an edit to the environment."""

import pandas as pd
import pytest
from execution.test_identity import SWEEP, write_task

import trpo_lab
from trpo_lab.cli.run import run


def test_arms_whose_environment_behaved_otherwise_get_no_verdict():
    rows = [(arm, seed, pay, f"{arm}{seed}") for arm, pay in (("a", 2), ("b", 1)) for seed in range(20)]
    frame = pd.DataFrame(rows, columns=["arm", "seed", "return", "identity"])
    assert trpo_lab.compare(frame.assign(behaviour="same"), "a", "b").verdict == "supported"
    assert trpo_lab.compare(frame.assign(behaviour=frame.arm), "a", "b").verdict == "untestable"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*different code")
def test_an_edit_to_the_reward_is_no_win_and_one_to_a_comment_is_no_obstacle(here):
    for variant, line in (
        ("trpo", "self.pay = 1.0"),
        ("ppo", "self.pay = 1.0  # a coin"),
        ("pg", "self.pay = 2.0"),
    ):
        write_task(line)
        run([*SWEEP, f"variant={variant}", "seed=0"])
    trpo_lab.load().to_csv("saved.csv", index=False)
    for frame in (trpo_lab.load(), trpo_lab.read("saved.csv")):
        assert trpo_lab.compare(frame, "variant=ppo", "variant=trpo").verdict == "inconclusive"
        verdict = trpo_lab.compare(frame, "variant=pg", "variant=trpo")
        assert (verdict.verdict, "the environment changed" in verdict.sentence) == ("untestable", True)
