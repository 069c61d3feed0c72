import pytest

from tests.agent.office import fill, profile


@pytest.fixture
def office(open_workspace):
    """Opens the office's workspace, with more keys for the agent `help`, for its policy, and for the rest."""
    return lambda more="", search="", rest="": fill(open_workspace(rest + profile(more, search)))
