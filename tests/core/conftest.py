from copy import copy

import pytest

from trpo_lab.core import maximisation
from trpo_lab.core.surrogate import Surrogate


@pytest.fixture
def surrogates(monkeypatch):
    """Each surrogate that training builds."""
    built = []

    def build(*arguments):
        built.append(Surrogate(*arguments))
        return copy(built[-1])  # training empties the one that it is given

    monkeypatch.setattr(maximisation, "Surrogate", build)
    return built
