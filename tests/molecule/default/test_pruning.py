"""Versions, defaults, and taking software out of the tree."""

import re
import shutil

import pytest

from in_lab import as_alice, attempt, job_field, motley
from motley.bench.session import AVAILABLE
from motley.waiting import wait_until
from own_software import ANY_SHELL, TREE, from_sif, supplied

WAITING = "sh -c 'touch began; until [ -e go ]; do sleep 0.2; done; bwa 2>&1 | grep -q Version'"


def loaded(name):
    return attempt("login1", f"module load {name} && echo $LOADEDMODULES", "alice").stdout.strip()


def builds(name):
    return sorted(str(file.relative_to(TREE)) for file in TREE.glob(f"images/{name}/*/builds/*"))


def pruned(own, *flags):
    """Of the test's own builds: the paths removed, and the reason for each that is kept."""
    report = own.draft.report("software.prune", flags=flags)
    mine = {
        key: [each for each in report[key] if each["module"].startswith("own/")]
        for key in ("removed", "kept")
    }
    return [each["path"] for each in mine["removed"]], {each["path"]: each["reason"] for each in mine["kept"]}


def require_success(job):
    wait_until(lambda: job_field(job, "State") not in ("PENDING", "RUNNING", "COMPLETING"), "the job to end")
    assert job_field(job, "State") == "COMPLETED"


def test_dropped_module_goes_at_once_for_all_but_the_jobs_in_the_queue_and_is_pruned_after_them(own, work):
    own.build(own=[from_sif("1", default=True), from_sif("2.1")])
    # No search of the job's script or variables would find the module.
    loads = "module load own && own-exec printenv LOADEDMODULES && module load own/2 && own-exec true"
    as_alice(f"cd {work}; echo '{loads}' >setup")
    job = as_alice(f"cd {work}; sbatch --parsable --hold --array=1-2 -o out --wrap 'bash -l setup'")
    own.set()
    assert own.draft.report("software.build")["withdrawn"] == ["own/1", "own/2.1"]
    assert (loaded("own"), loaded("own/1"), "own" in as_alice("module -t avail 2>&1")) == ("", "", False)
    for place in ("", "srun"):
        refused = attempt("login1", f"{place} bash -lc 'module load own/1'", "alice")
        assert "own/1 has been withdrawn" in refused.stderr
    assert as_alice(f"set -- own own/1 bwa; {AVAILABLE}") == "@ bwa"
    (admins := TREE / "modules/own/0.5.lua").write_text('whatis("The admin has written it")')
    assert loaded("own") == "own/0.5"
    admins.unlink()
    assert pruned(own) == ([], dict.fromkeys(builds("own"), f"job {job} may still need it"))
    assert pruned(own, "--dry-run", "--allow", "earlier-jobs") == (builds("own"), {})
    as_alice(f"scontrol release {job}")
    for task in (1, 2):
        require_success(f"{job}_{task}")
    assert as_alice(f"head -1 {work}/out") == "own/1"
    before = builds("own")
    assert (pruned(own, "--dry-run"), builds("own")) == ((before, {}), before)
    assert (pruned(own), [*TREE.glob("*/own"), *TREE.glob("modules/.*")]) == ((before, {}), [])
    assert as_alice("module load bwa && srun bwa-exec echo whole") == "whole"


@pytest.mark.long
def test_withdrawn_module_that_is_listed_again_comes_back_for_all(own):
    own.build(own=from_sif("1"))
    job = as_alice("sbatch --parsable --hold -o /dev/null --wrap true")
    try:
        own.set()
        assert own.draft.report("software.build")["withdrawn"] == ["own/1"]
        assert own.build(own=from_sif("1")) == ["current"]
        assert (loaded("own"), "own/1" in as_alice("module -t avail 2>&1")) == ("own/1", True)
    finally:
        as_alice(f"scancel {job}")


@pytest.mark.long
def test_replaced_build_stays_while_a_job_has_it_open(own, work):
    own.build(own=from_sif("1"))
    (old,) = builds("own")
    job = as_alice(f'cd {work}; module load own; sbatch --parsable --time=5 --wrap "own-exec {WAITING}"')
    wait_until(lambda: as_alice(f"find {work} -name began"), "the job to start")
    own.draft.report("software.build", flags=["--only", "own", "--force"])
    assert pruned(own) == ([], {old: f"in use by job {job}"})
    as_alice(f"touch {work}/go")
    require_success(job)
    assert (pruned(own), len(builds("own"))) == (([old], {}), 1)
    assert as_alice("module load own && own-exec echo whole") == "whole"


@pytest.mark.long
def test_older_copy_of_the_site_and_an_admins_own_modulefile_lose_nothing(own, tmp_path):
    older = shutil.copytree(own.draft.folder, tmp_path / "older")
    own.build(own=from_sif("1", summary="newer"))
    shutil.copy(TREE / "modules/own/1.lua", TREE / "modules/own/copy.lua")
    built, refused = (motley(f"software.{verb}", "--site", older) for verb in ("build", "prune"))
    assert "pending own/1: root@" in built.stdout
    assert (refused.returncode, "has not seen" in refused.stderr, loaded("own")) == (1, True, "own/1")
    assert motley("software.prune", "--site", older, "--allow", "older-site").returncode == 0
    assert (builds("own"), [file.name for file in TREE.glob("modules/own/*")]) == ([], ["copy.lua"])
    own.draft.report("software.prune", flags=["--allow", "older-site"])


@pytest.mark.long
def test_default_keeps_a_build_for_each_architecture_that_it_had(own):
    both = "x86_64 aarch64"
    own.build(own=from_sif("1.9", both))
    own.set(own=from_sif("2.0"))
    reasons = {each["module"]: each["reason"] for each in own.draft.report("software.build")["pending"]}
    assert reasons["own/2.0"] == "it has no build for aarch64, so own/1.9 stays the default"
    assert (loaded("own"), loaded("own/2.0"), pruned(own)[0]) == ("own/1.9", "own/2.0", [])
    assert as_alice("module load own && srun -C aarch64 own-exec uname -m") == "aarch64"
    own.set(own=from_sif("2.0", both))
    assert (own.draft.report("software.build")["withdrawn"], loaded("own")) == (["own/1.9"], "own/2.0")


@pytest.mark.parametrize("unpack_only", [True, pytest.param(False, marks=pytest.mark.long)])
def test_version_must_be_that_of_the_package(own, unpack_only):
    recipe = {"packages": "seqtk", "unpack_only": unpack_only, "architectures": "x86_64", "check": ANY_SHELL}
    wrong, right = own.build(status=1, own=[recipe | {"version": "2.0"}, recipe | {"version": "1.4"}])
    assert (right, loaded("own"), loaded("own/2.0")) == ("built", "own/1.4", "")
    assert "its version is 2.0, but the package seqtk in it is 1.4-" in wrong


@pytest.mark.long
def test_version_of_a_supplied_image_is_checked_against_the_package_of_its_name(own):
    recipe = {"version": "2.10", "packages": "hello", "architectures": "x86_64", "check": ANY_SHELL}
    own.build(own=recipe)
    sif = supplied(TREE / "images/own/2.10/x86_64.sif", arch="x86_64")
    (wrong,) = own.build(status=1, hello={"version": "3", "sif": sif, "check": ANY_SHELL})
    assert "its version is 3, but the package hello in it is 2.10-" in wrong


@pytest.mark.long
def test_sites_own_wheels_are_locked_at_the_first_build(own):
    check = {"run": "python3 -c 'import six; print(six.__version__)'", "expect": "1."}
    recipe = {"version": "a", "packages": "python3", "pip": "six", "architectures": "x86_64", "check": check}
    assert own.build(own=recipe) == ["built"]
    lock = own.draft.folder / "software.lock"
    lock.write_text(re.sub(r"six==\S+", "six==1.15.0", lock.read_text()))
    assert own.build(own=recipe) == ["built"]
    assert as_alice(f"module load own && own-exec {check['run']}") == "1.15.0"
    (change,) = own.draft.report("software.lock", flags=["--only", "own"])["changes"]
    assert (change["package"], change["before"]) == ("six", "1.15.0")
