import shutil

import psutil
import pytest
from commands import CLUSTER_SWEEP, command, folder_bits


@pytest.fixture(scope="session", autouse=True)
def loopback_alone():
    up = [name for name, interface in psutil.net_if_stats().items() if interface.isup]
    assert up == ["lo"], "Run these with `make test-cluster`."


@pytest.fixture(scope="session")
def local_bits(tmp_path_factory, empty_database):
    folder = tmp_path_factory.mktemp("local")
    shutil.copy(empty_database, folder)
    command(folder, *CLUSTER_SWEEP)
    return folder_bits(folder)
