"""`bench.hpl` on a stand-in queue: the problems, the peaks, and who is named."""

import json

import pytest

from made_up_runs import hpcc_log, hpl_row, outcome
from motley.bench.hpl_problem import Wishes, grid, peak, problem
from motley.bench.jobs import Outcome
from motley.bench.pools import Places, pools
from motley.bench.run_hpl import pairs
from motley.slurm.admission import Refusal
from sites import diagnostics, load, tiny_with, write

SITE = tiny_with("{example: false, groups: {nodes: {hosts: 'node[1-5]'}}}")


def pool_of(site, host):
    return pools(site, [site.hosts[host]])[0]


def solved(job, gflops=1000.0, **more):
    sizes, blocks = (job.files["hpccinf.txt"].splitlines()[line].split()[:-1] for line in (5, 7))
    rows = (
        hpl_row(n, nb, gflops(int(n), int(nb)) if callable(gflops) else gflops)
        for n in sizes
        for nb in blocks
    )
    return outcome(job, [hpcc_log("".join(rows), job.nodes * job.tasks)], **more)


@pytest.fixture
def hpl(motley, queue, tmp_path):
    def run(answer, *flags, site=SITE, status=0):
        queue.answer = answer
        ended, out, said = motley("bench.hpl", "--site", write(tmp_path, site), "--json", *flags)
        assert ended == status, out + said
        return json.loads(out)

    return run


@pytest.mark.parametrize(
    ("ranks", "shape"), [(1, (1, 1)), (2, (1, 2)), (40, (5, 8)), (128, (8, 16)), (320, (16, 20))]
)
def test_grid(ranks, shape):
    assert grid(ranks) == shape


@pytest.mark.parametrize(
    ("host", "nodes"), [("cas001", 1), ("cas001", 8), ("cas200", 1), ("kp001", 100), ("gpu01", 1)]
)
def test_matrix_fills_most_of_the_memory_in_whole_blocks(campus, host, nodes):
    chosen = problem(pool := pool_of(campus, host), nodes, Wishes())
    (n,), (nb,) = chosen.sizes, chosen.blocks
    assert (n % nb, chosen.p * chosen.q) == (0, pool.cores * nodes)
    assert 0.7 < 8 * n**2 / (pool.memory * nodes * 2**20) <= 0.8


def test_like_nodes_are_one_pool_across_groups_and_a_rank_is_a_core(campus):
    found = {
        each.name: (len(each.nodes), each.cores, each.cpus_a_core)
        for each in pools(campus, campus.select(None))
    }
    assert found == {
        "xeon6248": (197, 40, 1),
        "xeon6248 (cas[199-200])": (2, 40, 1),
        "a100box": (8, 64, 2),
        "kunpeng920": (100, 128, 1),
    }


def test_partition_that_could_push_jobs_out_comes_last(tmp_path):
    site = load(tmp_path, tiny_with("partitions: {main: {tier: 5}, low: {hosts: 'node[1-2]', max_time: 1h}}"))
    best = Places(site).best
    assert (best(["node1"], 1, 7200).partition, best(["node1"], 1, 7200).longest) == ("low", 3600)
    assert best(["node1", "node3"], 2, 7200).partition == "main"


@pytest.mark.parametrize(
    ("host", "cpu", "gflops"),
    [
        ("cas001", {"model name": "Xeon(R) Gold 6248 CPU @ 2.50GHz", "flags": "fma avx512f"}, 3200),
        (
            "cas001",
            {"model name": "Xeon(R) Silver 4316", "flags": "fma avx512f", "base_frequency": "2300000"},
            1472,
        ),
        ("cas001", {"flags": "fma avx512f", "cpu MHz": "800.0", "cpuinfo_max_freq": "3900000"}, None),
        ("kp001", {"CPU implementer": "0x48", "CPU part": "0xd01", "cpuinfo_max_freq": "2600000"}, 1331.2),
        ("kp001", {"CPU implementer": "0x99", "CPU part": "0x1", "cpuinfo_max_freq": "2600000"}, None),
        (
            "gpu01",
            {"vendor_id": "AuthenticAMD", "cpu family": "25", "flags": "fma avx512f", "nominal_freq": "2500"},
            2560,
        ),
    ],
)
def test_peak(campus, host, cpu, gflops):
    assert peak(pool_of(campus, host), cpu) == pytest.approx(gflops)


@pytest.mark.parametrize("clock", ["2.6", "2.6 GHz", "2600MHz"])
def test_stated_clock_and_width_win(tmp_path, clock):
    site = load(tmp_path, tiny_with(f"hardware: {{box: {{clock: {clock}, flops_per_cycle: 4}}}}"))
    assert peak(pool_of(site, "node1"), {"flags": "fma", "base_frequency": "1000000"}) == pytest.approx(166.4)
    assert "not a clock" in diagnostics(tmp_path, tiny_with("hardware: {box: {clock: 2600}}"))[0].problem


def test_every_node_is_in_a_pair():
    assert [pairs([*"abcde"][:count]) for count in (0, 1, 2, 3)] == [
        [],
        [],
        [["a", "b"]],
        [["a", "b"], ["b", "c"]],
    ]


def test_sound_cluster_passes_and_is_kept(hpl, queue, tmp_path):
    run = hpl(lambda job: solved(job, 960.0 * job.nodes))
    across = run["results"][-1]
    assert (across["hosts"], across["value"], across["details"]["of_peak"]) == ("node[1-5]", 4800, 0.75)
    assert [each["value"] for each in run["results"] if each["benchmark"] == "memory-bandwidth"] == [80] * 5
    assert [each["hosts"] for each in run["results"] if each["unit"] == "µs"] == [
        "node[1-2]",
        "node[3-4]",
        "node[4-5]",
    ]
    kept = json.loads((tmp_path / "results" / run["name"] / "results.json").read_text())
    assert kept == {key: value for key, value in run.items() if key != "folder"}


@pytest.mark.parametrize(
    ("speeds", "named"), [({"node2": 901}, []), ({"node2": 899, "node3": 500}, ["node2", "node3"])]
)
def test_node_over_a_tenth_below_its_like_is_named(hpl, speeds, named):
    run = hpl(lambda job: solved(job, speeds.get(job.place.nodes[0], 1000.0)), status=int(bool(named)))
    assert [each.split()[0] for each in run["findings"]] == named


def test_slower_of_two_is_named_unless_they_are_emulated(hpl):
    def answer(**more):
        return lambda job: solved(job, 800.0 if job.place.nodes == ["node1"] else 1000.0, **more)

    assert hpl(answer(), "--hosts", "node[1-2]", status=1)["findings"] == [
        "node1 is 20% slower than its peers in hpl: 800.0 against 1,000 Gflop/s"
    ]
    results = hpl(answer(is_emulated=True), "--hosts", "node[1-2]")["results"]
    assert {(each["is_emulated"], "peak" in each["details"]) for each in results} == {(True, False)}


def test_failed_or_drained_node_has_no_figure_and_stays_out_of_the_run_across(hpl, queue):
    queue.out = {"node5": "it is drained: fans"}

    def answer(job):
        return (
            outcome(job, [None], trouble="job 7 ended as TIMEOUT")
            if "node4" in job.place.nodes
            else solved(job)
        )

    results = [each for each in hpl(answer, status=1)["results"] if each["benchmark"] == "hpl"]
    failed = {
        each["hosts"]: (each["value"], each["message"]) for each in results if each["status"] == "failed"
    }
    assert failed == {
        "node4": (None, "job 7 ended as TIMEOUT\nit broke"),
        "node5": (None, "it is drained: fans"),
    }
    assert results[-1]["hosts"] == "node[1-3]"


@pytest.mark.parametrize(
    ("flags", "cache_mib", "size", "name"),
    [
        ("--size small", 1, "small", "cache-bandwidth"),
        ("--order 4096", 33, "custom", "cache-bandwidth"),
        ("--order 4096", 32, "custom", "memory-bandwidth"),
        ("--order 4096", "", "custom", "cache-bandwidth"),
        ("--size full", "", "full", "memory-bandwidth"),
    ],
)
def test_arrays_that_do_not_outgrow_the_caches_give_no_memory_bandwidth(hpl, flags, cache_mib, size, name):
    def answer(job):
        return Outcome("", f"@motley cache {cache_mib and cache_mib * 1024}\n{solved(job).output}")

    results = hpl(answer, "--hosts", "node1", *flags.split())["results"]
    assert [(each["benchmark"], each["size"]) for each in results] == [("hpl", size), (name, size)]


def test_slow_pair_is_named_with_the_share_that_its_times_give(hpl):
    def answer(job):
        latency = 4.5 if job.place.nodes == ["node1", "node2"] else 1.5
        return outcome(job, [hpcc_log(hpl_row(), job.nodes * job.tasks, latency=latency)])

    assert hpl(answer, status=1)["findings"] == [
        "node[1-2] takes 200% longer than its peers in mpi-latency: 4.500 against 1.500 µs"
    ]


def test_partition_that_keeps_the_user_or_the_job_out_is_not_used(hpl, queue):
    partitions = "partitions: {main: {}, open: {hosts: 'node[1-4]'}, wide: {hosts: 'node[1-4]', tier: 2}}"
    queue.closed = {"main": [Refusal("partition main has AllowGroups=ml", "alice")]}
    queue.counts = {"open": range(3), "wide": range(3, 9)}
    results = hpl(solved, site=tiny_with(partitions, SITE), status=1)["results"]
    assert {(job.nodes, job.place.partition) for job in queue.jobs} == {(1, "open"), (2, "open"), (4, "wide")}
    (failed,) = (each for each in results if each["status"] == "failed")
    assert failed["hosts"] == "node5"
    assert failed["message"].startswith("partition main has AllowGroups=ml, which keeps out alice")


def test_sweep_finds_the_best_size_and_block(hpl):
    run = hpl(lambda job: solved(job, lambda n, nb: n / 1000 + (nb == 192)), "--sweep", "--order", "51200")
    assert len(run["results"]) == 2 * 16
    assert run["notes"][0] == (
        "node1: best at N=51200 NB=192, with 52.20 Gflop/s, "
        "278% more than the 13.80 at N=12800; a larger problem may give more"
    )


def test_sites_own_hpl_runs_with_hpcc_beside_it_for_the_memory(hpl, queue):
    def answer(job):
        texts = {"run.sh": hpl_row(gflops=777), "stream.sh": hpcc_log(hpl_row(), job.tasks)}
        return outcome(job, [texts[trial.script] for trial in job.trials])

    site = tiny_with("benchmarks: {hpl: {modules: vendor/1, command: xhpl}}", SITE)
    assert [each["value"] for each in hpl(answer, "--hosts", "node1", site=site)["results"]] == [777, 80]
    assert (queue.jobs[0].files["run.sh"], queue.jobs[0].modules) == ("srun xhpl\n", ["hpcc", "vendor/1"])


@pytest.mark.parametrize(
    "flags",
    [
        "--memory 100",
        "--order 9999999",
        "--block x",
        "--size huge",
        "--hosts head1",
        "--wait soon",
        "--user a;b",
    ],
)
def test_bad_flag_starts_nothing(hpl, queue, tmp_path, flags):
    assert not hpl(solved, *flags.split(), status=2)["ok"]
    assert (queue.jobs, (tmp_path / "results").exists()) == ([], False)
