"""Intel's installer and repository. The stand-ins lay out links to the real parts as Intel does."""

import hashlib
import json
import shutil
import subprocess

import pytest

from in_lab import as_alice, attempt, job_field, motley, on, restore
from motley.lab.places import RUNNING_SITE, STATE
from motley.waiting import wait_until

TREE = STATE / "shared/apps"
# Intel has one folder for the compilers and OpenMP.
FOLDERS = {"dpcpp": "compiler", "intel-openmp": "compiler", "mkl": "mkl", "intel-mpi": "mpi", "tbb": "tbb"}


def lay_out(has_ifx=True):
    """A script that fills the folder in $1."""
    real = json.loads((TREE / "records/oneapi/2025.3.2/x86_64.json").read_text())["path"]
    folders = {part: f"{name}/9.9" for part, name in FOLDERS.items()}
    folders |= {"ifx": "compiler/9.8"} if has_ifx else {}
    lines = [
        f'mkdir -p "$1/{folder}"; cp -Rsf /apps/{real}/{part}/. "$1/{folder}"'
        for part, folder in folders.items()
    ]
    return "\n".join([*lines, ""])


@pytest.fixture
def oneapi(draft):
    draft.data["software"]["oneapi"] = {"accept_licence": True, "version": "9.9"}
    yield draft.data["software"]["oneapi"]
    on("login1", "rm -rf /apps/oneapi/9.9-* /apps/records/oneapi/9.9 /apps/modules/*/9.9.lua")
    assert motley("software.build", "--site", RUNNING_SITE, "--only", "oneapi").returncode == 0


def require_it_builds(draft):
    (build,) = draft.report("software.build", flags=["--only", "oneapi"])["builds"]
    assert build["status"] == "built"
    assert as_alice("module load oneapi && echo $MKLROOT").startswith("/apps/oneapi/9.9-")


def installer(draft, script):
    usage = 'test "$1 $2 $3 $4 $5" = "-a --silent --eula accept --install-dir" || exit; shift 5\n'
    draft.write("installer.sh", usage + script)
    digest = hashlib.sha256((usage + script).encode()).hexdigest()
    return {"source": "installer", "installers": {"file": "installer.sh", "sha256": digest}}


def fortran_commands():
    found = as_alice("module load oneapi && command -v mpif90 ifx mpiifx").split()
    return [path.rpartition("/")[2] for path in found if path.startswith("/apps/oneapi/9.9-")]


def test_offline_installer(draft, oneapi):
    oneapi |= installer(draft, lay_out())
    require_it_builds(draft)
    assert fortran_commands() == ["mpif90", "ifx", "mpiifx"]


def test_replaced_installation_stays_for_a_waiting_job_that_finds_it_by_rpath(draft, oneapi, work):
    def fate():
        # Only a dry run, as the stand-in is made of the lab's real oneAPI.
        report = draft.report("software.prune", flags=["--dry-run"])
        return [each.get("reason") for each in report["removed"] + report["kept"] if each["path"] == old]

    oneapi |= installer(draft, lay_out())
    require_it_builds(draft)
    (old,) = (str(folder.relative_to(TREE)) for folder in TREE.glob("oneapi/9.9-*"))
    source = "#include <mpi.h>\nint main() { int a, b; return MPI_Get_version(&a, &b); }"
    as_alice(f"cd {work}; module load intel-mpi; echo '{source}' >a.c; mpicc a.c")
    assert f"/apps/{old}/" in as_alice(f"ldd {work}/a.out")
    job = as_alice(f"cd {work}; sbatch --parsable --hold -C x86_64 --wrap ./a.out")
    try:
        oneapi |= installer(draft, lay_out() + "# A later download.\n")
        require_it_builds(draft)
        assert fate() == [f"job {job} may still need it"]
    finally:
        as_alice(f"scontrol release {job}")
    wait_until(lambda: job_field(job, "State") == "COMPLETED", "the job to succeed")
    assert fate() == [None]


def test_source_without_fortran_offers_no_ifx(draft, oneapi):
    oneapi |= installer(draft, lay_out(has_ifx=False))
    require_it_builds(draft)
    assert fortran_commands() == ["mpif90"]
    refused = attempt("login1", "module load ifx", "alice")
    assert "installed without Intel's Fortran compiler" in " ".join(refused.stderr.split())


def test_broken_wrapper_is_never_published(draft, oneapi):
    oneapi |= installer(draft, lay_out() + 'rm -r "$1/mpi/9.9/include/mpi/gfortran"\n')
    result = motley("software.build", "--site", draft.save(), "--only", "oneapi")
    assert result.returncode == 1
    assert "mpif77: its check failed" in result.stdout
    assert not list(TREE.glob("modules/*/9.9.lua"))
    assert as_alice("module load oneapi && echo $MKLROOT").startswith("/apps/oneapi/2025.3.2-")


def test_repository(draft, oneapi, tmp_path):
    # Only a host of the lab sees the real parts at their own path.
    on("login1", f"set -e -- /srv/shared/intel-root/opt/intel/oneapi\n{lay_out()}")
    shutil.move(STATE / "shared/intel-root", tmp_path / "root")
    (tmp_path / "root/DEBIAN").mkdir()
    control = (
        "Package: intel-standin\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: A stand-in\n"
    )
    (tmp_path / "root/DEBIAN/control").write_text(control)
    (repository := STATE / "shared/intel").mkdir(exist_ok=True)
    subprocess.run(["dpkg-deb", "--build", tmp_path / "root", repository / "a.deb"], check=True)
    package = (repository / "a.deb").read_bytes()
    more = f"Filename: a.deb\nSize: {len(package)}\nSHA256: {hashlib.sha256(package).hexdigest()}\n"
    (repository / "Packages").write_text(control + more)
    draft.data["repositories"]["extra"] = {"intel": {"url": "file:/srv/shared/intel"}}
    oneapi |= {"source": "repository", "packages": ["intel-standin"]}
    try:
        draft.apply("login1")
        require_it_builds(draft)
    finally:
        restore("login1")
