"""Which tests run, and in which order. docs/testing.md explains the marks."""

import functools
import os

import pytest

from in_lab import Draft, as_alice
from motley.lab.places import DIRTY, RUNNING_SITE, STATE
from motley.lab.suite import LONG_VARIABLE
from motley.model.load import load_site
from own_software import OwnSoftware
from university import bring_up


def pytest_addoption(parser):
    parser.addoption("--named", action="store_true", help="a file that has only long tests runs them")


@pytest.fixture
def draft(tmp_path):
    return Draft(tmp_path / "site")


@pytest.fixture
def own(draft):
    yield (software := OwnSoftware(draft))
    software.remove()


@pytest.fixture
def work():
    """A new folder in alice's home, as the lab's hosts see it."""
    yield (folder := as_alice("mktemp -d ~/work.XXXXXX"))
    as_alice(f"rm -rf {folder}")


@pytest.fixture(scope="session")
def university():
    bring_up()


@functools.cache
def system():
    return load_site(RUNNING_SITE / "cluster.yml").description.os


def is_long(item):
    if item.get_closest_marker("long"):
        return True
    return (
        item.path.parent.name == "common" and not item.get_closest_marker("both") and system() == "debian12"
    )


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    items.sort(
        key=lambda item: bool(item.get_closest_marker("last")) - bool(item.get_closest_marker("first"))
    )
    if os.environ.get(LONG_VARIABLE):
        return
    left_out = list(filter(is_long, items))
    if config.getoption("named"):
        with_others = {item.path for item in items if not is_long(item)}
        left_out = [item for item in left_out if item.path in with_others]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


def pytest_runtest_makereport(item, call):
    if call.excinfo and item.get_closest_marker("first"):
        item.session.shouldfail = "the other tests need the cluster that this one builds"


def pytest_runtest_teardown(item):
    if item.get_closest_marker("last") and STATE.is_dir():
        DIRTY.touch()
