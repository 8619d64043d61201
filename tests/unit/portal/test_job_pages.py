"""What a job's page asks of a stand-in for Slurm, and whose use it shows."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from motley_portal.errors import Refused
from motley_portal.slurm import acts, arrays, jobs, recent, streams
from motley_portal.slurm.cache import ByJob
from motley_portal.slurm.jobs import Job
from motley_portal.slurm.limits import Limit, read_records, tightest
from motley_portal.slurm.rights import Rights
from motley_portal.web import causes, common

JOB = Job(*[""] * 20)._replace(label="7_1", number="7", user="alice", state="PENDING", reason="Priority")


@pytest.fixture
def slurm(monkeypatch):
    slurm = SimpleNamespace(time=0, asked=[], queue=[JOB], records=[])

    def queued(number):
        slurm.asked.append("squeue")
        return slurm.queue

    def hold(*words, about):
        slurm.queue = [JOB._replace(reason="JobHeldUser")]

    slurm.user = SimpleNamespace(name="alice", run=hold)
    monkeypatch.setattr(recent, "_jobs", ByJob(lambda: slurm.time))
    monkeypatch.setattr(jobs, "recorded", lambda user, *_: slurm.asked.append(user.name) or slurm.records)
    monkeypatch.setattr(common, "queue", SimpleNamespace(get=dict))
    monkeypatch.setattr(common, "viewers_rights", Rights)
    for module in (jobs, acts):
        monkeypatch.setattr(module, "queued", queued)
    for module in (common, causes):
        monkeypatch.setattr(module, "viewer", lambda: slurm.user)
    for module in (arrays, common, causes, streams):
        monkeypatch.setattr(module, "settings", lambda: SimpleNamespace(has_accounting=True))
    return slurm


def test_array_is_read_once_for_all_and_its_records_once_for_each_user(slurm):
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: common.find_job("7_1"), range(40))) == {JOB}
    for slurm.time in (0, 4, 6, 10, 16):
        for name in ("alice", "bob"):
            assert arrays.tasks_of(SimpleNamespace(name=name), "7") == [JOB]
    assert slurm.asked == ["squeue", "alice", "bob", "squeue", "squeue", "alice", "bob"]


@pytest.mark.parametrize(
    ("elapsed", "minutes", "asks"), [("0:00", 1, True), ("0:59", 2, False), ("1:00", 2, True)]
)
def test_limit_that_leaves_a_minute_or_less_asks_first(slurm, elapsed, minutes, asks):
    slurm.queue = [job := JOB._replace(label="7", state="RUNNING", elapsed=elapsed, limit="5:00")]
    assert bool(acts.Change(slurm.user, "limit", job, False, minutes).ends()) is asks


def test_old_job_and_requeued_job_are_not_read_at_each_refresh(slurm):
    slurm.queue, slurm.records = [], [old := JOB._replace(label="7", state="COMPLETED")]
    for slurm.time in (0, 3):
        assert common.find_job(7) == old
        causes.story_of(JOB._replace(label="8", number="8", restarts="1"))
    assert slurm.asked == ["squeue", "alice", "alice"]


def test_button_reads_afresh_and_so_does_the_next_page(slurm):
    change = acts.Change(slurm.user, "hold", common.find_job("7_1"), False)
    assert change.make() == ("Job 7_1 is held.", True)
    assert common.find_job("7_1").is_held


def test_failure_and_an_answer_from_before_a_change_are_not_kept():
    def fail():
        raise Refused("down")

    kept = ByJob()
    with pytest.raises(Refused):
        kept.get(("7",), fail, 60)
    assert kept.get(("7",), lambda: kept.forget({"7"}) or "before", 60) == "before"
    assert [kept.get(("7",), lambda text=text: text, 60) for text in ("after", "later")] == ["after"] * 2


@pytest.mark.parametrize(
    ("viewer", "qos", "account", "user", "used"),
    [
        ("alice", "normal", "", "alice", 3),
        ("carol", "normal", "", "alice", None),
        ("carol", "", "physics", "alice", 3),
        ("alice", "", "science", "", None),
    ],
)
def test_private_use_is_shown_only_to_those_that_it_concerns(monkeypatch, viewer, qos, account, user, used):
    limit = Limit("MaxJobsPU" if qos else "GrpJobs", qos, account, user, "", 4, 3, 1)
    monkeypatch.setattr(causes, "viewer", lambda: SimpleNamespace(name=viewer))
    monkeypatch.setattr(causes, "viewers_rights", lambda: Rights(coordinated={"physics"}))
    monkeypatch.setattr(causes, "is_hidden", lambda subject: subject == "usage")
    monkeypatch.setattr(causes, "limit_of", lambda job: limit)
    assert ("In use: 3 jobs" in causes.why_waiting(JOB)) == bool(used)


@pytest.mark.parametrize("name", ["0", "root(0)"])
def test_user_of_a_qos_is_found_by_uid_or_by_name(name):
    text = f"QOS=q(1) Account Limits=No Accounts User Limits= 10={{MaxJobsPU=2(1)}} {name}={{MaxJobsPU=2(2)}}"
    job = JOB._replace(user="root", reason="QOSMaxJobsPerUserLimit")
    assert tightest(job, read_records(text), ["q"]).used == 2
