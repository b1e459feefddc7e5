import shutil

import pytest
from commands import TINY, command

from trpo_lab.tracking import schema


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    command(folder, "run", *TINY, "seed=range(3)", "workers=1")
    return folder


@pytest.fixture
def copied(trained, here):
    return shutil.copytree(trained, here, dirs_exist_ok=True)


@pytest.fixture
def through_client(monkeypatch):
    """As if the database were of a later MLflow."""
    monkeypatch.setattr(schema, "REVISION", "another")
