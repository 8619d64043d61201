"""Users of the portal, each signed in in a browser window. The one named "" is not signed in."""

import pytest

import portal


@pytest.fixture(scope="module")
def everyone():
    with portal.visitors("alice", "bob", "ops", "") as found:
        yield found


@pytest.fixture
def people(everyone):
    yield everyone
    portal.cancel_jobs(everyone)
    for visitor in everyone.values():
        visitor.page.goto("about:blank")
    errors = [error for visitor in everyone.values() for error in visitor.errors]
    for visitor in everyone.values():
        visitor.errors.clear()
    assert errors == []


@pytest.fixture
def alice(people):
    return people["alice"]


@pytest.fixture
def bob(people):
    return people["bob"]
