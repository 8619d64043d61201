import pytest
from hypothesis import HealthCheck, settings

from made_up_runs import Queue
from motley.commands.program import Motley
from motley.engine import sites
from motley.engine.evaluate import start_ansible
from motley.model.load import find_site, load_site

# Before any test imports from the collection, which Ansible must be the one to load.
start_ansible()
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    monkeypatch.setattr(sites, "_sites", {})


@pytest.fixture(scope="session")
def campus():
    return load_site(find_site("campus"))


@pytest.fixture
def motley(capsys):
    """Runs a command in this process, and gives its exit status and output."""

    def run(*words):
        try:
            Motley().run(["motley", *map(str, words)])
            status = 0
        except SystemExit as end:
            status = end.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def queue(monkeypatch):
    stand_in = Queue()
    monkeypatch.setattr("motley.bench.session.Batch", stand_in.opened)
    return stand_in
