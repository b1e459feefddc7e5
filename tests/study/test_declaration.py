import copy
import functools
import operator
import re

import numpy as np
import pytest

from trpo_lab.errors import UserError
from trpo_lab.study.declaration import parse_study

STUDY = {"name": "demo", "arms": {"a": {"tune": "lr", "vary": "lr"}}}


@pytest.mark.parametrize("grid", ["tuning", "sensitivity"])
def test_a_grid_whose_rounded_values_can_repeat_is_refused(grid):
    with pytest.raises(UserError, match=f"study.{grid}: 49 points .* Use fewer points"):
        parse_study(STUDY | {grid: {"points": 49, "decades": 0.1}})


def test_the_finest_grid_allowed_repeats_no_value_around_any_centre():
    multiples = parse_study(STUDY | {"tuning": {"points": 47, "decades": 0.1}}).tuning.multiples()
    for centre in np.logspace(0, 1, 500):
        assert len({f"{centre * multiple:.3g}" for multiple in multiples}) == 47


def claim(**fields):
    return {"arms": {"a": {}, "b": {}}, "claims": {"c": {"kind": "beats", "a": "a", "b": "b", **fields}}}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            {"seeds": "many"},
            "seeds: expected a count, a list of seeds, or {until: decided, max: 200}, but got",
        ),
        ({"seeds": [1, "x"]}, "seeds.1: expected a whole number, but got 'x'."),
        ({"seeds": True}, "seeds: expected a number, but got true."),
        ({"seeds": {"until": "done"}}, "seeds.until: expected 'decided', but got 'done'."),
        ({"seeds": {"max": 20}}, "seeds.until: expected a value, but it is missing."),
        ({"environments": "CartPole-v1"}, "environments: expected a list, but got 'CartPole-v1'."),
        ({"arms": {"a": None}}, "arms.a: expected keys with values, but got nothing."),
        ({"arms": {"a": {"vary": "lr", "values": [1, "x"]}}}, "arms.a.values.1: expected a number, but got"),
        (claim(margin=-1), "claims.c.margin: expected a number above 0, but got -1."),
        (claim(by="median"), "claims.c.by: expected 'mean' or 'rank', but got 'median'."),
        (
            claim(kind="beat"),
            "claims.c.kind: expected one of 'beats', 'insensitive', 'less_sensitive', 'tracks'",
        ),
        (claim(metric="finl"), "claims.c: expected 'metric' to be one of final, mean, swing"),
        (claim(metric="update/kl"), "claims.c: expected 'better: higher' or 'better: lower'"),
        (claim(metric="swing", by="mean"), "claims.c: A mean needs bounds, and swing has none"),
        (claim(metric="time/train_seconds", better="lower"), "claims.c: Runs that train together share"),
        (claim(by="rank", margin=1), "claims.c: By rank, 'margin' is a lead over half of the wins"),
    ],
)
def test_a_wrong_field_gets_its_file_its_key_and_what_was_expected(fields, message):
    with pytest.raises(UserError, match=re.escape(f"In study/demo.yaml, study.{message}")):
        parse_study(STUDY | fields)


def places(node, path=()):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield (*path, key)
        yield from places(node[key], (*path, key))


def test_no_value_in_any_field_gives_pydantics_words():
    whole = claim(bounds=[0, 1], metric="update/kl", better="lower")
    whole["claims"]["t"] = {"kind": "tracks", "arm": "a", "at": 1, "expect": "inside", "band": [0, 1]}
    whole["arms"]["a"] = {"tune": "lr", "grid": [1, 2]}
    valid = parse_study(STUDY | whole | {"seeds": {"until": "decided"}}).model_dump(mode="json")
    wrong = [None, True, -1, 0.5, 1e99, float("nan"), "", "x" * 600, [], [[1]], [1] * 200, {}, {3: {}}]
    messages = []
    for *parents, key in places(valid):
        for value in wrong:
            data = copy.deepcopy(valid)
            functools.reduce(operator.getitem, parents, data)[key] = value
            try:
                parse_study(data)
            except UserError as error:
                messages.append(str(error))
    assert len(messages) > 500
    raw = re.compile(
        r"should |Field required|Value error|Unable to|another kind of value|function-|\[count\]"
    )
    assert [
        message for message in messages if raw.search(message) or not message.startswith("In study/")
    ] == []
