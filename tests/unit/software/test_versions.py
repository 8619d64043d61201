"""Locks, versions, defaults, and which modules and builds may go."""

import re
import subprocess
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import pytest

from motley.model.catalogue import listed
from motley.model.errors import Failure
from motley.slurm.client import Slurm
from motley.software import locks, renewing, withdrawing
from motley.software.builder.running import BuildError
from motley.software.builder.versions import LISTING, installed, require_version
from motley.software.builders import Contents
from motley.software.modules import defaults, tree_files
from motley.software.pruning import last_job, unused
from motley.software.recipes import jobs_of
from motley.software.users import Queue, naming
from sites import load, tiny_with

MIXED = tiny_with("""
groups:
  arm: {hosts: kp1, roles: [compute], arch: aarch64, cpu: {cores: 8}, memory: 8G}
partitions: {main: {groups: [nodes, arm]}}
shares: {apps: {path: /apps, source: "nas:/apps"}}
""")
GPUS = tiny_with("groups: {nodes: {gpus: [{type: v100, count: 1}]}}", MIXED)
BOTH = ("x86_64", "aarch64")
WITHDRAWN = "-- Withdrawn after job 9.\n"
OWN = "{version: a, packages: python3, pip: six, check: {run: x, expect: x}}"


def site_with(folder, keys, text=MIXED):
    return load(folder, tiny_with(f"software: {{path: /apps, {keys}}}", text))


def tree(*modules, default="", texts=None):
    records = {(module, arch): {} for module in modules for arch in BOTH}
    chosen = default or modules[0]
    return Contents(records, dict.fromkeys(modules, "") | (texts or {}), {chosen.partition("/")[0]: chosen})


def test_shipped_lock_has_just_what_motley_needs():
    assert locks.shipped_locks().keys() == renewing.shipped_wants().keys()


@pytest.mark.parametrize("text", [MIXED, GPUS])
def test_every_package_of_the_ready_environments_and_oneapi_is_locked(tmp_path, text):
    site = site_with(tmp_path, "environments: [pytorch, tensorflow], oneapi: {accept_licence: true}", text)
    wanted = [each for job in jobs_of(site) for each in job.wanted]
    assert len(wanted) == 6
    assert all(len(locks.pins(tmp_path, each)) > len(each.requirements) for each in wanted)


@pytest.mark.parametrize(("text", "is_cuda"), [(MIXED, False), (GPUS, True)])
def test_only_an_architecture_with_nvidia_nodes_takes_cuda(tmp_path, text, is_cuda):
    x86, arm = jobs_of(site_with(tmp_path, "environments: [tensorflow]", text))
    has = [any("cudnn" in pin for pin in job.request["recipe"]["locked"]) for job in (x86, arm)]
    assert has == [x86.is_cuda, arm.is_cuda] == [is_cuda, False]


@pytest.mark.parametrize(
    ("pip", "first", "is_cuda"),
    [
        ("einops", "tensorflow[and-cuda]==2.22.0", True),
        ("'TensorFlow_CPU==2.21'", "TensorFlow_CPU==2.21", False),
    ],
)
def test_sites_wheels_add_to_the_catalogues_unless_they_bring_the_application(tmp_path, pip, first, is_cuda):
    x86, _ = jobs_of(site_with(tmp_path, f"applications: {{tensorflow: {{pip: [{pip}]}}}}", GPUS))
    requirements = x86.wanted[0].requirements
    assert (requirements[0], requirements[-1], x86.is_cuda) == (first, pip.strip("'"), is_cuda)


def test_gpus_without_a_cuda_build_are_told(tmp_path):
    text = tiny_with("groups: {arm: {gpus: [{type: a100, count: 1}]}}", MIXED)
    warnings = [each.problem for each in site_with(tmp_path, "environments: [pytorch]", text).warnings]
    assert "pytorch has no CUDA build for the aarch64 nodes" in warnings


def test_lock_holds_until_it_is_renewed_and_then_the_image_is_outdated(tmp_path, monkeypatch):
    def pypi_has(version):
        monkeypatch.setattr(locks, "resolve_wheels", lambda *_: (f"six=={version}",))

    site = site_with(tmp_path, f"applications: {{own: {OWN}}}")
    inputs = []
    for version in ("1.16", "1.17"):
        pypi_has(version)
        locks.lock_missing(tmp_path, jobs_of(site)[0].wanted)
        inputs.append(jobs_of(site)[0].inputs)
    changes = renewing.renew_site(site, [])["changes"]
    assert [(each["before"], each["after"]) for each in changes] == [("1.16", "1.17"), (None, "1.17")]
    assert inputs[0] == inputs[1] != jobs_of(site)[0].inputs
    pypi_has("1.15")
    edited = site_with(tmp_path, f"applications: {{own: {OWN.replace('six', 'six<1.16')}}}")
    assert {each["before"] for each in renewing.renew_site(edited, [])["changes"]} == {"1.17"}


def test_offline_site_takes_the_locks_of_its_bundle(tmp_path):
    (wanted,) = jobs_of(site_with(tmp_path, f"applications: {{own: {OWN}}}"))[0].wanted
    (tmp_path / "bundle").mkdir()
    locks.write_locks(tmp_path / "bundle/software", {wanted: ("six==1.2",)})
    locks.lock_missing(tmp_path, [wanted], tmp_path / "bundle")
    assert locks.pins(tmp_path, wanted) == ("six==1.2",)


def test_pytorch_of_the_last_release_conflicts_with_other_pythons_too(tmp_path):
    software = site_with(tmp_path, "environments: [pytorch]").description.software
    files = tree_files(software, {("pytorch/2.6.0", "x86_64")}, {}, tmp_path)
    assert 'family("python")' in files["modules/pytorch/2.6.0.lua"]


def test_lock_that_was_edited_wrongly_is_told_with_its_line(motley, tmp_path):
    site_with(tmp_path, f"applications: {{own: {OWN}}}")
    wanted = "{source: pypi, arch: x86_64, python: '3.13', requirements: [six]}"
    (tmp_path / "software.lock").write_text(f"format: 1\nlocks:\n- wanted: {wanted}\n  packages: [six]\n")
    status, out, said = motley("software.lock", "--site", tmp_path)
    assert (status, "software.lock:4:" in out + said, "not an exact version" in out + said) == (2, True, True)


@pytest.mark.parametrize(
    ("label", "package", "fits"),
    [
        ("2.2", "1:2.2.4+ds-1", True),
        ("2.0", "1.9-1", False),
        ("2.1", "2.10-3", False),
        ("5.0", "5-1", True),
        ("2.2.5", "2.2.4-1", False),
        ("20250204", "20250204+dfsg.1-2", True),
        ("2.2-tuned", "2.2.4", True),
        ("2.3-tuned", "2.2.4", False),
        ("tuned", "2.2.4", True),
    ],
)
def test_version_against_the_package(label, package, fits):
    request = {"module": f"tool/{label}", "version_of": ["absent", "Some_Tool"], "needs_version_of": True}
    versions = installed(f"libc6:amd64\t2.41-12\nsome-tool {package}\n")
    if fits:
        require_version(request, versions)
    else:
        with pytest.raises(BuildError, match=re.escape(f"in it is {package};")):
            require_version(request, versions)


def test_conda_packages_of_a_supplied_image_are_listed(tmp_path):
    for name in ("py-bwa-0.7.17-h5bf99c6_8.json", "history"):
        (tmp_path / name).touch()
    listing = LISTING.replace("/opt/conda/conda-meta", str(tmp_path))
    found = installed(subprocess.run(["sh", "-ec", listing], capture_output=True, text=True).stdout)
    assert (found["py-bwa"], "history" in found) == ("0.7.17", False)


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ("packages: [aa, bb], commands: [c]", ["own", "c"]),
        ("packages: aa", ["own", "aa"]),
        ("packages: aa, version_of: none", []),
        ("packages: python3, pip: six, commands: python3", ["own"]),
        ("registry: 'docker://x/y', commands: [c]", ["own"]),
    ],
)
def test_which_package_has_the_version(tmp_path, keys, names):
    site = site_with(tmp_path, f"applications: {{own: {{version: 1, check: {{run: x, expect: x}}, {keys}}}}}")
    assert jobs_of(site)[0].request["version_of"] == names


@pytest.mark.parametrize(
    ("application", "is_refused"),
    [
        ("r: {version_of: r-bsae}", True),
        ("r: {version_of: none}", False),
        ("r: {packages: other}", False),
        ("bwa: {packages: [other, more]}", False),
    ],
)
def test_package_that_the_site_names_for_the_version_must_be_there(tmp_path, application, is_refused):
    job = jobs_of(site_with(tmp_path, f"applications: {{{application}}}"))[0]
    with pytest.raises(BuildError, match="no package or wheel r-bsae;") if is_refused else nullcontext():
        require_version(job.request | {"module": job.module}, {"other": "1"})


@pytest.mark.parametrize(
    ("newer", "built_for", "moves"),
    [("", BOTH, True), ("", BOTH[:1], False), ("architectures: x86_64", BOTH[:1], False)],
)
def test_default_moves_only_to_a_version_with_every_architecture(tmp_path, newer, built_for, moves):
    site = site_with(tmp_path, f"applications: {{bwa: [{{version: 2, {newer}}}, {{version: 1}}]}}")
    built = {*tree("bwa/1").records, *(("bwa/2", arch) for arch in built_for)}
    found = defaults(site, site.description.software, built, tree("bwa/1"))
    assert [*found.files.values()] == ['module_version("bwa/2", "default")\n'] * moves
    assert [*found.first.values()] == ['module_version("bwa/1", "default")\n'] * (not moves)
    assert [*found.held] == ["bwa/2"] * (not moves)


def test_withdrawn_default_does_not_hold_back_a_version_that_the_site_lists_later(tmp_path):
    site = site_with(tmp_path, "applications: {bwa: {version: 2}}")
    contents = tree("bwa/1", texts={"bwa/1": WITHDRAWN})
    found = defaults(site, site.description.software, {("bwa/2", "x86_64")}, contents)
    assert ([*found.files.values()], found.held) == (['module_version("bwa/2", "default")\n'], {})


def test_path_is_not_taken_for_a_longer_one():
    found = [
        bool(re.search(naming("commands/a/1"), f"/x/commands/a/1{end}")) for end in (":", "/b", ".2", "0")
    ]
    assert found == [True, True, False, False]


@pytest.fixture
def queue(monkeypatch):
    def having(*jobs):
        def job_ids():
            if None in jobs:
                raise Failure("no controller")
            return jobs

        monkeypatch.setattr(Slurm, "on_controller", lambda *_: SimpleNamespace(job_ids=job_ids))
        return Queue(None, None)

    return having


@pytest.fixture
def withdrawn(tmp_path, queue):
    return lambda keys, contents, *jobs: withdrawing.withdrawal(
        site_with(tmp_path, keys), contents, queue(*jobs)
    )


@pytest.mark.parametrize(
    ("keys", "gone"),
    [
        ("environments: [pytorch]", []),
        ("applications: {pytorch: {version: 2.10.0}}", ["pytorch/2.6.0"]),
        ("applications: [bwa]", ["pytorch/2.10.0", "pytorch/2.6.0"]),
    ],
)
def test_version_of_an_earlier_catalogue_stays_until_the_site_chooses(withdrawn, keys, gone):
    assert withdrawn(keys, tree("pytorch/2.10.0", "pytorch/2.6.0")).modules == gone


def test_default_stays_until_its_successor_is_built(withdrawn):
    assert [*withdrawn("applications: [bwa]", tree("bwa/0.7.17")).kept] == ["bwa/0.7.17"]


@pytest.mark.parametrize(
    ("jobs", "last_jobs"), [((), {}), ((7, 12), {"bwa/1": 12, "gnu": 9}), ((10, 12), {"bwa/1": 12})]
)
def test_withdrawn_modules_file_stays_until_the_jobs_of_that_time_have_ended(withdrawn, jobs, last_jobs):
    going = withdrawn("", tree("bwa/1", texts={"gnu": WITHDRAWN}), *jobs)
    assert (going.modules, going.last_jobs) == (["bwa/1"], last_jobs)
    files = ("modules/bwa/1.lua", "modules/bwa/.modulerc.lua", "modules/gnu.lua", "examples/openmp.sh")
    assert [path in going.removed for path in files] == [not jobs, not jobs, 7 not in jobs, True]


def test_admins_own_modulerc_is_left_alone(withdrawn):
    contents = replace(tree("bwa/1"), modulerc='module_alias("a", "b")')
    assert [*withdrawn("", contents, 7).written] == ["modules/bwa/1.lua", "modules/bwa/.modulerc.lua"]
    assert withdrawing.HIDING not in withdrawn("", contents).removed


def test_no_module_goes_while_the_queue_cannot_be_read(withdrawn):
    going = withdrawn("", tree("bwa/1", texts={"gnu": WITHDRAWN}), None)
    assert (going.modules, going.removed, going.last_jobs) == ([], [], {"gnu": 9})
    assert "no controller" in going.kept["bwa/1"]


@pytest.mark.parametrize(("jobs", "noted"), [((3, 8), 8), ((None,), 2**32)])
def test_replaced_oneapi_stays_for_the_jobs_of_that_time(tmp_path, queue, jobs, noted):
    site = site_with(tmp_path, "oneapi: {accept_licence: true}")
    (job,) = jobs_of(site)
    files = tree_files(site.description.software, {(job.module, job.arch)}, {}, tmp_path)
    texts = {path[8:-4]: text for path, text in files.items() if path.startswith("modules/")}
    assert withdrawing.replacement_notes(tree("a", texts=texts), files, queue(*jobs)) == {}
    older = tree("a", texts={name: text.replace(job.folder, "oneapi/1-old") for name, text in texts.items()})
    assert withdrawing.replacement_notes(older, files, queue(*jobs)) == {
        "oneapi/1-old/last-job": f"{noted}\n"
    }
    build = {"path": "oneapi/1-old", "last_job": 5}
    (mkl,) = (name for name in texts if name.startswith("mkl/2"))
    assert [last_job(build, older, each) for each in ({}, {mkl: 6, "a": 7})] == [5, 6]


def test_only_builds_that_no_module_leads_to_are_unused(tmp_path):
    site = site_with(tmp_path, "applications: [bwa], oneapi: {accept_licence: true}")
    (bwa,) = (each.module for each in listed(site.description.software))
    images = {
        "bwa, linked": (bwa, False),
        "bwa, replaced": (bwa, True),
        "kept": ("r/4", False),
        "gone": ("x/1", False),
    }
    stored = [
        {"path": f"images/{name}", "module": module, "is_replaced": is_old}
        for name, (module, is_old) in images.items()
    ]
    folders = (jobs_of(site)[-1].request["folder"], "oneapi/1-loaded", "oneapi/1-old")
    stored += [{"path": path, "module": "oneapi/1"} for path in folders]
    contents = tree("r/4", "x/1", texts={"mkl/1": '"/apps/oneapi/1-loaded/mkl"'})
    assert [*dict(unused(site, contents, ["x/1"], stored))] == [
        "images/bwa, replaced",
        "images/gone",
        "oneapi/1-old",
    ]
