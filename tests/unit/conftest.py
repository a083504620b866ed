import logging

import pytest

from tests.unit.world import World


@pytest.fixture
def world():
    return World()


@pytest.fixture(autouse=True)
def _logging_as_it_was():
    """Commands that run in this process set up logging for themselves."""
    handlers = logging.root.handlers[:]
    yield
    logging.root.handlers[:] = handlers
