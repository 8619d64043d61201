"""The recorder and the store of job usage, on cgroups that are plain folders."""

import json
import os
import shutil
import signal
import threading
from dataclasses import replace

import pytest

from motley.node import bounded
from motley.node.usage import cgroups, commands, outbox, recorder, server
from motley.node.usage import store as store_module
from motley.node.usage.cgroups import MIB, Reading
from motley.node.usage.record import MOST_POINTS, Record
from motley.node.usage.renewal import Renewal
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

    def prolog(self, job, files, restarts=0):
        folder = self.cgroup(f"job_{job}", files)
        (bounded.RUN / "usage" / str(job)).write_text(f"{START} 1 {restarts} {folder}\n")

    def epilog(self, job, files, when):
        folder, note = cgroups.MOUNT / SCOPE / f"job_{job}", bounded.RUN / "usage" / str(job)
        with note.open("a") as stream:
            stream.writelines(
                f"{folder}/{k}:{line}\n" for k, text in files.items() for line in text.splitlines()
            )
        os.utime(note, (when, when))
        note.rename(f"{note}.1.ended")
        shutil.rmtree(folder, ignore_errors=True)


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


@pytest.mark.parametrize(("resets_cpu", "cpu_seconds"), [(True, 12), (False, 5)])
def test_steps_whose_cgroups_were_replaced_count_also_after_a_restart(node, store, resets_cpu, cpu_seconds):
    first = node.start()
    node.prolog(7, v2_files(0, 0))
    first.renewals.append(Renewal(7, START, START + 3, reading(cpu=3, cache=500, peak=800), resets_cpu))
    first.round(START + 5)
    second = node.start()
    second.renewals.append(Renewal(7, START, START + 9, reading(cpu=4, peak=900), resets_cpu))
    node.epilog(7, v2_files(5, 1), START + 14)
    second.round(START + 15)
    summary = store.describe(7, START, START + 14)
    assert (summary["cpu_seconds"], summary["memory_mib"]) == (cpu_seconds, 900)


def test_cores_are_known_of_a_job_whose_steps_are_all_short():
    assert record_of(*(reading(cpu=2 * n) for n in range(1, 20)), step=0.5).busiest_cores == 4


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


@pytest.mark.parametrize("restarts", [0, 1])
def test_job_is_a_rerun_if_slurm_says_so_and_not_if_its_id_is_used_again(node, store, restarts):
    store.add("n1", [vars(record_of(reading(cpu=1), began=START - 9000))])
    running = node.start()
    node.prolog(7, {}, restarts)
    node.epilog(7, v2_files(4, 1), START + 8)
    running.round(START + 10)
    assert store.describe(7, START, START + 8)["is_rerun"] is bool(restarts)


def test_long_job_that_cannot_be_measured_has_no_summary(node, store, monkeypatch):
    monkeypatch.setattr(recorder.time, "time", lambda: START - 60)
    running = node.start()
    node.prolog(7, {})
    shutil.rmtree(cgroups.MOUNT / SCOPE / "job_7/step_0")
    for seconds in (5, 4000, 4005):
        running.round(START + seconds)
    assert not (cgroups.MOUNT / SCOPE / "job_7").exists()
    node.epilog(7, {}, START + 4008)
    running.round(START + 4010)
    assert store.describe(7, START, START + 4008) is None
    assert os.listdir(bounded.RUN / "usage") == ["saved.json"]


@pytest.fixture
def served(store):
    with server.Server(("127.0.0.1", 0), store, 0) as running:
        yield running


def test_reader_that_is_summing_up_keeps_nobody_waiting(served, store, monkeypatch):
    record, summarise, answers = record_of(reading(cpu=1)), store_module.summarise, []
    store.add("n1", [vars(record)])

    def others():
        added = {"node": "n1", "sent": server.time.time(), "records": [vars(replace(record, job=8))]}
        answers.append(served.answer(0, added))
        answers.append(served.answer(0, {"runs": [[9, 0, 0]], "with_graphs": False}))

    def slowly(*arguments):
        (thread := threading.Thread(target=others, daemon=True)).start()
        thread.join(20)
        assert answers == [1, [None]]
        return summarise(*arguments)

    monkeypatch.setattr(store_module, "summarise", slowly)
    assert served.answer(0, {"runs": [[7, START, 2**32]], "with_graphs": False})[0]["cpu_seconds"] == 1


def test_runs_that_take_long_come_in_several_replies(served, store, monkeypatch, capsys):
    store.add("n1", [vars(record_of(reading(cpu=job), job=job)) for job in (1, 2, 3)])
    asked = []
    monkeypatch.setattr(server, "REPLY_SECONDS", 0)
    monkeypatch.setattr(
        commands, "ask", lambda _, request, __: asked.append(request) or served.answer(0, request)
    )
    commands.main("show", [f"{job}:{START}:{START + 10}" for job in (1, 2, 3)], False, lambda _: {"port": 0})
    assert [json.loads(line)["cpu_seconds"] for line in capsys.readouterr().out.splitlines()] == [1, 2, 3]
    assert [len(request["runs"]) for request in asked] == [3, 2, 1]


def test_export_needs_no_settings(store, tmp_path, monkeypatch, capsys):
    store.add("n1", [vars(record_of(reading(cpu=1)))])
    monkeypatch.setattr(store_module, "FILE", tmp_path / "usage.sqlite")
    monkeypatch.setattr(store_module, "Store", lambda: store)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    commands.main("export", [], False, lambda _: {})
    assert json.loads(capsys.readouterr().out)[2]["job"] == 7
