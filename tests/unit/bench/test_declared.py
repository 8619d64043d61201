"""Benchmark files, their job scripts, and `bench.app` on a stand-in queue."""

import json
import os
import subprocess

import pytest

from made_up_runs import lammps_log, namd_log, outcome
from motley.bench.files import load_benchmarks
from motley.bench.jobs import Outcome
from sites import load, tiny_with, write

SITE = tiny_with("""
example: false
groups:
  nodes: {hosts: "node[1-4]"}
  kp: {hosts: "kp[1-2]", roles: [compute], arch: aarch64, cpu: {cores: 8}, memory: 8G}
  gpu: {hosts: gpu1, roles: [compute], hardware: box, gpus: {count: 1}}
partitions: {main: {groups: [nodes, kp, gpu]}}
""")


def declare(folder, text, name="own.yml"):
    (folder / "benchmarks").mkdir(exist_ok=True)
    (folder / "benchmarks" / name).write_bytes(text.encode())


@pytest.fixture
def app(motley, queue, tmp_path):
    def run(answer, only, hosts="nodes,kp", *flags, site=SITE, status=0):
        queue.answer = answer
        words = ("--site", write(tmp_path, site), "--json", "--only", only, "--hosts", hosts, *flags)
        ended, out, said = motley("bench.app", *words)
        assert ended == status, out + said
        return json.loads(out)

    return run


@pytest.fixture
def in_bash(tmp_path):
    """Runs a job's own script here, with stand-ins for Slurm, Lmod and the programs given."""

    def runner(**programs):
        (tmp_path / "bin").mkdir(exist_ok=True)
        for name, text in {"module": "", "srun": 'exec "$@"', **programs}.items():
            (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
            (tmp_path / "bin" / name).chmod(0o755)

        def answer(job):
            (work := tmp_path / f"work {job.title}").mkdir()
            script = job.script(load(tmp_path, (tmp_path / "cluster.yml").read_text()).description.benchmarks)
            for name, text in {**job.files, "job.sh": script}.items():
                (work / name).write_text(text)
            variables = {"PATH": f"{tmp_path}/bin:{os.defpath}", "SLURM_CPUS_PER_TASK": "4"}
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            return Outcome("", subprocess.run(["bash", "job.sh"], cwd=work, env=variables, **pipes).stdout)

        return answer

    return runner


def test_shipped_files_pass_as_a_sites_own_and_their_scripts_parse(tmp_path):
    shipped = load_benchmarks(tmp_path)
    for name, each in shipped.items():
        declare(tmp_path, "time: 1h", f"{name}.yml")
        subprocess.run(["bash", "-n"], input=f"{each.prepare}\n{each.run}", text=True, check=True)
    assert load_benchmarks(tmp_path).keys() == shipped.keys()
    for name in ("lammps-lj", "lammps-eam"):
        sizes = (shipped[name].variables, shipped[name].small)
        assert (
            [4 * int(each["CELLS"]) ** 3 for each in sizes]
            == [int(each["ATOMS"]) for each in sizes]
            == [864000, 4000]
        )


def test_sites_file_is_laid_over_motleys(tmp_path):
    declare(tmp_path, "\ufeffvariables: {STEPS: 100}\r\nnodes: 1, 32\r\n", "lammps-lj.yaml")
    found = load_benchmarks(tmp_path)["lammps-lj"]
    assert (found.nodes, found.variables["STEPS"], found.variables["CELLS"]) == ((1, 32), "100", "60")


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("", "own.yml:1: has no keys"),
        ("run: x\nnode: 2", 'own.yml:2: node: unknown key "node"; did you mean "nodes"?'),
        ("nodes: 2", "run: is missing"),
        ("run: x\nnodes: []", "nodes: is empty"),
        ("run: x\nfigure: '('", "not a regular expression"),
        ("run: x\nfigure: speed", "has 0 groups"),
        ("run: x\nfigure: (.*)", "better high or low"),
        ("run: x\nunit: ms", "no effect without `figure`"),
        ("run: x\nagainst: lamps-lj", 'did you mean "lammps-lj"?'),
        ("run: x\nfiles: in.txt", "in.txt: there is no such file"),
        ("run: x\nmodules: 'a; b'", "is not a module"),
        ("run: x\nmodules: a\ntunes: a\ntries: {threads: 4}", "write it like 1/2"),
        ("run: x\nmodules: a\ntunes: a\ntries: {A: $(id)}", "is not a setting"),
    ],
)
def test_check_tells_a_faulty_file(motley, tmp_path, text, told):
    declare(tmp_path, text)
    status, out, said = motley("check", "--site", write(tmp_path, SITE))
    assert (status, told in out + said) == (2, True), out + said


def scaling(job, energy=-4.62, **more):
    seconds = {1: 100, 2: 62.5, 4: 50}[job.nodes] * (2 if job.pool.arch == "aarch64" else 1)
    return outcome(job, [lammps_log(seconds, job.nodes * job.tasks, energy)], **more)


def test_scaling_efficiency_and_arm_against_x86(app):
    run = app(scaling, "lammps-lj")
    found = [
        (each["nodes"], each["value"], each["details"].get("efficiency"))
        for each in run["results"]
        if each["kind"] == "box"
    ]
    assert sorted(found) == [(1, 50, 1), (2, 80, 0.8), (4, 100, 0.5), (8, None, None), (16, None, None)]
    figures = "40.00 against 80.00 timesteps/s, at size full"
    assert f"lammps-lj, 2 nodes: kp is 0.50 times as fast as box: {figures}" in run["notes"]
    assert "lammps-lj: 5 answers on aarch64 and x86_64 agree within 0.0001, at -4.62" in run["notes"]


def test_emulated_node_gives_no_speed_but_its_energy_must_agree(app):
    def answer(job):
        return scaling(job, -4.63, is_emulated=True) if job.pool.arch == "aarch64" else scaling(job)

    run = app(answer, "lammps-lj", "nodes,kp", "--nodes", "1,2", status=1)
    assert run["findings"] == [
        "lammps-lj: the answers differ by more than 0.0001: "
        "-4.63 on kp1 (aarch64) and -4.62 on node1 (x86_64)"
    ]
    assert all("meaningless" in note for note in run["notes"])
    assert not any("efficiency" in each["details"] for each in run["results"] if each["is_emulated"])


@pytest.mark.parametrize(
    ("texts", "why"),
    [
        ([lammps_log(9, 1)], "it ran on 1 of 16 ranks"),
        ([lammps_log(9, 16, atoms=32000)], "did not print"),
        ([None], "exit status 1"),
        ([], "it ended early"),
    ],
)
def test_missing_result_is_a_failure_and_never_a_zero(app, texts, why):
    (result,) = app(lambda job: outcome(job, texts), "lammps-lj", "node1", "--nodes", "1", status=1)[
        "results"
    ]
    assert (result["status"], result["value"], why in result["message"]) == ("failed", None, True)


def test_drained_nodes_fail_the_runs_that_need_them_and_nothing_run_is_no_pass(app, queue):
    queue.out = {"node4": "it is down"}
    results = app(scaling, "lammps-lj", "nodes", status=1)["results"]
    assert {each["nodes"]: each["status"] for each in results} == {
        1: "passed",
        2: "passed",
        4: "failed",
        8: "skipped",
        16: "skipped",
    }
    assert {each["message"] for each in results} == {
        "",
        "too few of its nodes take jobs (node4: it is down)",
        "the chosen hosts do not include so many",
    }
    assert app(scaling, "lammps-lj", "nodes", "--nodes", "64", status=1)["findings"]


def test_namd_on_a_gpu_is_held_against_the_cpus(app, in_bash, queue, tmp_path):
    assert "needs APOA1" in app(None, "namd-apoa1", status=2)["error"]
    (folder := tmp_path / "apo a1").mkdir()
    (folder / "apoa1.namd").write_text("outputname /usr/tmp/out\n")
    site = tiny_with(f"benchmarks: {{variables: {{APOA1: {folder}}}}}", SITE)
    logs = [namd_log([speed]) for speed in ("20 ns/day", "2 ns/day")]
    answer = in_bash(
        namd3="grep -q 'name result' apoa1.namd && case $* in "
        "*devices*) echo '{}';; *) echo '{}'; esac".format(*logs)
    )
    run = app(answer, "namd-apoa1,namd-apoa1-gpu", "node1,gpu1", site=site)
    ratio = (
        "namd-apoa1-gpu, 1 node: box (gpu1) is 10.00 times as fast as namd-apoa1 on box: 20.00 against 2.000"
    )
    assert any(note.startswith(ratio) for note in run["notes"])
    assert [job.gpus for job in queue.jobs] == [0, 0, 1]


def test_gatks_three_steps_give_their_answers(app, in_bash):
    gatk = r"""case $1 in
      MarkD*) printf '%s\n' '## METRICS' 'LIBRARY a b c d e f' 'lib 9 9 0 0 3 2' '' '1 1 1 1 1 50' |
        tr ' ' '\t' | sed 's/^##./## /' >metrics;;
      BaseR*) printf '%s\n' '#:GATKTable:RecalTable0:' 'ReadGroup a b c Observations' \
        'g M 30 31 4000000000 7' '' 'a 1 1 1 5' >table;;
      Apply*) echo x >recalibrated.bam;;
      *) printf '#x\n1\n2\n' >calls.vcf;;
    esac"""
    site = tiny_with("benchmarks: {variables: {BAM: a, REFERENCE: b, KNOWN_SITES: c}}", SITE)
    run = app(in_bash(gatk=gatk), "gatk-markduplicates,gatk-bqsr,gatk-haplotypecaller", "node1", site=site)
    assert [each["details"]["answer"] for each in run["results"]] == [7, 4e9, 2]


def test_sites_own_benchmark_gets_its_files_and_its_text_stays_text(app, in_bash, tmp_path):
    text = """a'b" $(touch hit) `id` {{ 1 }} é"""
    declare(tmp_path, "12.5\r\n", "speed.txt")
    keys = {
        "variables": {"TEXT": text},
        "files": "speed.txt",
        "expect": "<$TEXT>",
        "unit": "fps",
        "better": "higher",
    }
    declare(tmp_path, json.dumps(keys | {"run": 'echo "<$TEXT>"; cat speed.txt', "figure": r"^([\d.]+)$"}))
    (result,) = app(in_bash(), "own", "node1")["results"]
    assert (result["value"], result["unit"], result["is_emulated"]) == (12.5, "fps", False)
    assert not list(tmp_path.rglob("hit"))


@pytest.mark.parametrize(
    "keys", ["prepare: echo no; false\nrun: 'true'", "run: false | cat", "modules: x\nrun: 'true'"]
)
def test_error_anywhere_in_a_script_fails_it(app, in_bash, tmp_path, keys):
    declare(tmp_path, keys)
    assert app(in_bash(module="exit 1"), "own", "node1", status=1)["results"][0]["value"] is None
