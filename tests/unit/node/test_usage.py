"""The recorder and the store of job usage, on cgroups that are plain folders."""

import os
import shutil

import pytest

from motley.node import bounded
from motley.node.usage import cgroups, outbox, recorder
from motley.node.usage.cgroups import MIB, Reading
from motley.node.usage.record import MOST_POINTS, Record
from motley.node.usage.store import Store
from motley.node.usage.wire import Unanswered

START = 1_800_000_000
SCOPE = "system.slice/slurmstepd.scope"


def reading(cpu=0, held=0, cache=0, peak=0):
    return Reading(cpu, held * MIB, cache * MIB, 0, peak * MIB)


def record_of(*readings, job=7, began=START, is_over=True, step=10):
    record = Record(job, began, began, is_over=is_over)
    for number, each in enumerate(readings, 1):
        record.add(began + number * step, each)
    return record


def v2_files(cpu, anon, shmem=0, cache=0):
    stat = {"anon": anon * MIB, "file": (cache + shmem) * MIB, "shmem": shmem * MIB, "file_mapped": 0}
    total = f"{(anon + shmem + cache) * MIB}\n"
    return {
        "memory.peak": total,
        "memory.stat": "".join(f"{key} {value}\n" for key, value in stat.items()),
        "memory.current": total,
        "cpu.stat": f"usage_usec {cpu * 10**6}\nuser_usec 0\n",
    }


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "usage.sqlite")


class Node:
    def __init__(self, folder, store, monkeypatch):
        self.folder, self.is_store_up, self.messages = folder, True, 0
        monkeypatch.setattr(bounded, "RUN", folder / "run")
        monkeypatch.setattr(cgroups, "MOUNT", folder / "cgroup")
        monkeypatch.setattr(cgroups, "PROC", folder / "proc")
        monkeypatch.setattr(outbox, "RETRY_SECONDS", 0)
        monkeypatch.setattr(outbox, "LEAST_FREE", 0)
        (folder / "spool").mkdir()

        def ask(settings, request, seconds):
            if not self.is_store_up:
                raise Unanswered("down")
            self.messages += 1
            store.add(request["node"], request["records"])

        monkeypatch.setattr(outbox, "ask", ask)

    def start(self, has_scripts=True):
        box = outbox.Outbox({}, "n1", self.folder / "spool")
        return recorder.Recorder({"has_scripts": has_scripts}, box, dict)

    def cgroup(self, name, files):
        (folder := cgroups.MOUNT / SCOPE / name).joinpath("step_0/slurm").mkdir(parents=True, exist_ok=True)
        for file, text in files.items():
            (folder / file).write_text(text)
        return folder

    def prolog(self, job, files):
        (bounded.RUN / "usage" / str(job)).write_text(f"{START} 1 {self.cgroup(f'job_{job}', files)}\n")

    def epilog(self, job, files, when):
        folder, note = cgroups.MOUNT / SCOPE / f"job_{job}", bounded.RUN / "usage" / str(job)
        with note.open("a") as stream:
            stream.writelines(
                f"{folder}/{k}:{line}\n" for k, text in files.items() for line in text.splitlines()
            )
        os.utime(note, (when, when))
        note.rename(f"{note}.1.ended")
        shutil.rmtree(folder)


@pytest.fixture
def node(tmp_path, store, monkeypatch):
    return Node(tmp_path, store, monkeypatch)


def test_shared_memory_is_held_and_the_page_cache_is_not():
    assert cgroups.parse(v2_files(3, 100, shmem=50, cache=700).items()) == reading(3, 150, 700, 850)


def test_job_whose_cpu_slurm_does_not_count_is_not_measured_as_idle():
    memory = [("memory.stat", f"total_rss {9 * MIB}"), ("memory.max_usage_in_bytes", str(9 * MIB))]
    assert cgroups.parse(memory) is cgroups.parse([*memory, ("cpuacct.usage", "0")]) is None


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ([reading(held=10, peak=10), reading(held=10, peak=500)], 500),
        ([reading(held=10, cache=90, peak=100), reading(held=10, cache=900, peak=910)], 10),
        # The cache grew, and was then dropped.
        ([reading(held=10, cache=400, peak=410), reading(held=10, cache=100, peak=900)], 10),
        ([reading(held=10, cache=900, peak=910), reading(held=10, peak=910)], 10),
        # A kernel without memory.peak.
        ([reading(held=70), reading(held=10)], 70),
    ],
)
def test_peak_is_what_the_cache_does_not_explain(readings, expected):
    assert record_of(*readings).memory == expected * MIB


def test_series_of_a_long_job_is_bounded_and_keeps_its_total_and_its_peak(store):
    record = record_of(*(reading(cpu=20 * n, held=900 if n == 777 else 100) for n in range(1, 20_001)))
    assert MOST_POINTS / 3 < len(record.series) <= MOST_POINTS
    store.add("n1", [vars(record)])
    graphs = store.describe(7, START, 2**32, with_graphs=True)["graphs"]
    assert ({*graphs["cores"]}, {*graphs["memory_mib"]}) == ({2}, {100, 900})
    assert graphs["memory_mib"].count(900) <= 3


def test_graph_of_a_running_job_ends_where_all_nodes_have_reported(store):
    for name, count in (("n1", 6), ("n2", 3)):
        readings = (reading(cpu=10 * n) for n in range(1, count + 1))
        store.add(name, [vars(record_of(*readings, is_over=False))])
    graphs = store.describe(7, START, 2**32, with_graphs=True)["graphs"]
    assert ({*graphs["cores"]}, graphs["ended"]) == ({2}, START + 30)


def test_runs_of_one_id_are_told_apart_by_the_controllers_clock(store):
    store.add("n1", [vars(record_of(reading(cpu=1)))])
    store.add("n2", [vars(record_of(reading(cpu=5), began=START - 100))], shift=300)
    runs = [store.describe(7, START + offset, START + offset + 10) for offset in (0, 200)]
    assert [(each["cpu_seconds"], each["is_rerun"]) for each in runs] == [(1, False), (5, True)]
    assert store.describe(7, START + 900, 2**32) is None


def test_node_is_unused_only_if_it_was_watched_from_the_start(store):
    for job, since in ((1, START - 5), (2, START + 5)):
        store.add("n1", [vars(Record(job, START + 10, START + 10, is_over=True, watched_since=since))])
    assert store.describe(1, START, START + 10)["unused_nodes"] == 1
    assert store.describe(2, START, START + 10) is None


def test_late_message_does_not_replace_the_end_and_a_copy_adds_only_what_is_missing(store, tmp_path):
    store.add("n1", [vars(record_of(reading(cpu=1), reading(cpu=2)))])
    store.add("n1", [vars(record_of(reading(cpu=1), is_over=False))])
    other = Store(tmp_path / "other.sqlite")
    assert [other.merge(store.export()) for _ in range(2)] == [1, 0]
    assert other.describe(7, START, 2**32)["cpu_seconds"] == 2


def test_peak_survives_a_restart_and_the_record_a_store_that_is_down(node, store):
    first = node.start()
    node.prolog(7, v2_files(1, 300))
    first.round(START + 5)
    first.save()
    node.is_store_up = False
    node.epilog(7, v2_files(4, 1), START + 8)
    node.start().round(START + 10)
    node.is_store_up = True
    node.start().round(START + 15)
    summary = store.describe(7, START, START + 8)
    assert (summary["is_final"], summary["cpu_seconds"], summary["memory_mib"]) == (True, 4, 300)
    assert [*(node.folder / "spool").iterdir()] == []


def test_a_thousand_short_jobs_are_a_few_messages(node, store):
    running = node.start()
    for job in range(1000):
        node.prolog(job, {})
        node.epilog(job, v2_files(1, 1), START + 1)
    running.round(START + 5)
    assert (node.messages, len([*store.export()])) == (1000 / outbox.BATCH, 1000)


def test_job_without_a_prolog_is_found_by_its_sluid_and_ends_with_its_steps(node, store):
    folder = node.cgroup("sEKNKTV3WPV500", v2_files(9, 50))
    (folder / "step_0/slurm/cgroup.procs").write_text("44\n")
    (cgroups.PROC / "44").mkdir(parents=True)
    (cgroups.PROC / "44/cmdline").write_text("slurmstepd: [7.batch]")
    running = node.start(has_scripts=False)
    running.round(START)
    assert (folder / cgroups.PIN).is_dir()
    shutil.rmtree(folder / "step_0")
    running.round(START + 5)
    summary = store.describe(7, START - 60, START + 3, with_graphs=True)
    assert (summary["is_final"], summary["is_late"], summary["cpu_seconds"]) == (True, True, 9)
    assert not (folder / cgroups.PIN).exists()
