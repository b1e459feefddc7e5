"""Which values are taken for secrets."""

import os

import pytest

from trpo_lab.cli.concealment import concealed_argument
from trpo_lab.config import references
from trpo_lab.config.references import revealed, stored


@pytest.fixture(autouse=True)
def forgetting():
    before = set(references.referenced)
    yield
    for name in references.referenced - before:
        references.referenced.remove(name)
        os.environ.pop(name, None)


@pytest.mark.parametrize(
    "kwargs",
    [
        {"credentials": {"key": "hush"}},
        {"dsn": "host=localhost password=hush dbname=x"},
        {"arguments": ["--token=hush"]},
        {"arguments": ["--password", "hush"]},
        {"api_keys": ["hush"]},
        {"db_pass": "hush"},
        {"headers": {"Cookie": "hush"}},
        {"api_key": 123456789},
    ],
)
def test_a_secret_in_an_ordinary_place_is_not_stored(kwargs):
    kept = stored(kwargs)
    assert ("hush" in repr(kept), "123456789" in repr(kept)) == (False, False)
    assert (revealed(kept), stored(kept)) == (kwargs, kept)


def test_settings_that_only_look_like_secrets_are_stored():
    kwargs = {"eos_token": 128001, "compass": "north", "obs_key": "state", "arguments": ["--level", "hard"]}
    assert stored(kwargs) == kwargs


@pytest.mark.parametrize("argument", ["env.kwargs.token=${oc.env:UNSET,hush}", "env.kwargs.auth.bearer=hush"])
def test_the_command_line_keeps_none(argument):
    kept = concealed_argument(argument).partition("=")[2]
    assert ("hush" in kept, revealed(kept.strip("'"))) == (False, "hush")
