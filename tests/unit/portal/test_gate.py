"""The gate's guards, and the shared answers."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from motley.waiting import wait_until
from motley_portal import storage_waits
from motley_portal.errors import Forbidden, Refused, Unavailable
from motley_portal.gate import programs
from motley_portal.slurm import cache


class Clock:
    time = 0.0

    def __call__(self):
        return self.time


@pytest.fixture
def clock():
    return Clock()


def test_gate_starts_only_what_it_lists():
    with pytest.raises(Forbidden):
        programs.survey("scancel", [], [])
    with pytest.raises(Forbidden):
        programs.as_user(None, "../../bin/sh", [], [], "/")


@pytest.mark.parametrize(
    ("level", "node", "said"),
    [("None", "n1", "Only Slurm's"), ("Operator", "n2", "offline")]
    + [("Operator", node, "one node") for node in ("all", "n[1-2]", "n1,n2", "/etc/hosts", "")],
)
def test_node_is_not_resumed(monkeypatch, level, node, said):
    monkeypatch.setattr(programs, "_admin_level", lambda name: level)
    monkeypatch.setattr(programs, "settings", lambda: SimpleNamespace(offline={"n2": "fan"}))
    with pytest.raises(Forbidden, match=said):
        programs.set_node(SimpleNamespace(pw_name="alice"), node, None, [])


def test_many_viewers_cost_one_question_and_a_change_costs_another(clock):
    asked = []
    shared = cache.Shared(lambda: asked.append(1) or len(asked), 5, clock)
    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(lambda _: shared.get(), range(200))) == {1}
    clock.time = 1
    shared.invalidate()
    assert shared.get() == 2
    clock.time = 60
    assert shared.get() == 3


def test_hung_slurm_is_waited_for_once_and_then_recovers(monkeypatch):
    monkeypatch.setattr(cache, "LEAST_PATIENCE", 0.01)
    back, asked = threading.Event(), []
    shared = cache.Shared(lambda: asked.append(1) or back.wait(60), 500)
    for _ in range(3):
        with pytest.raises(Unavailable):
            shared.get()
    assert shared.latest("none") == "none"
    back.set()
    wait_until(lambda: shared.latest(False), "the answer")
    assert asked == [1]


def test_failure_is_told_and_the_last_answer_is_kept_for_those_who_can_use_it(clock):
    answers = ["first"]

    def fetch():
        if not answers:
            raise Refused("down")
        return answers.pop()

    shared = cache.Shared(fetch, 5, clock)
    assert shared.get() == "first"
    clock.time = 11
    with pytest.raises(Unavailable):
        shared.get()
    assert shared.latest("none") == "first"
    answers.append("second")
    clock.time = 17
    assert shared.get() == "second"


def test_hung_file_system_takes_few_threads_of_one_user_and_half_of_all(monkeypatch):
    monkeypatch.setattr(storage_waits, "settings", lambda: SimpleNamespace(threads=20))
    with ExitStack() as hung:
        for name, places in (("alice", storage_waits.MOST_FOR_USER), ("bob", 2), ("ops", 0)):
            for _ in range(places):
                hung.enter_context(storage_waits.waiting_for_storage(name))
            with pytest.raises(Unavailable):
                hung.enter_context(storage_waits.waiting_for_storage(name))
    with storage_waits.waiting_for_storage("alice"):
        pass
