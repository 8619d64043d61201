"""Images as modules, from each origin."""

import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import registry
from in_lab import as_alice, attempt, on
from motley.model.keys.software import Apptainer
from motley.software.apptainer import packed, pull
from motley.software.builder.image import ARCH_CODES
from own_software import ANY_SHELL, TREE, from_sif, supplied


@pytest.fixture
def build(own):
    return own.build


@pytest.mark.parametrize(("arch", "loader"), [("x86_64", "x86-64"), ("aarch64", "aarch64")])
def test_command_chooses_its_image_where_it_runs(arch, loader):
    said = as_alice(
        f"module load bwa && srun -C {arch} bwa-exec sh -c 'ls /usr/lib/*/ld-linux* /usr/bin/bwa'"
    )
    assert [line.rpartition("/")[2].partition(".so")[0] for line in said.split()] == [
        "bwa",
        f"ld-linux-{loader}",
    ]


def test_command_keeps_arguments_input_and_status_and_sees_the_shares():
    script = """sh -c 'cat; printf "[%s]" "$@" "$PWD"; test -d /apps/modules && exit 7' - """
    script += "'a  b' '$HOME' '' '`id`'"
    result = attempt("login1", f"module load bwa && echo in | srun bwa-exec {script}", "alice")
    assert (result.stdout, result.returncode) == ("in\n[a  b][$HOME][][`id`][/home/alice]", 7)


def test_file_in_an_image_answers_statx():
    assert as_alice("module load bwa && bwa-exec stat --format=%w%n /usr/bin/bwa").endswith("/usr/bin/bwa")


def test_load_and_unload_leave_the_environment():
    shown = "env | grep -v -i -e ^_ -e modules= -e ^modulepath | sort"
    assert as_alice(f"module load bwa && module unload bwa && {shown}") == as_alice(shown)


def test_job_that_is_a_login_shell_keeps_the_modules_that_it_inherits():
    assert as_alice("module load bwa && srun bash -lc 'command -v bwa'") == "/apps/commands/bwa/0.7.18/bwa"


def test_apptainer_is_fetched_from_its_lock(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with tarfile.open(packed(Apptainer().version, "x86_64", "/opt/a")) as archive:
        assert "bin/apptainer" in archive.getnames()


def test_list_shows_each_architecture(draft):
    draft.data["software"]["applications"] = {"bwa": {}, "jupyterlab": {}, "r": {"version": "0"}}
    rows = {(each["module"], each["arch"]): each for each in draft.report("software.list")["builds"]}
    arm = rows["bwa/0.7.18", "aarch64"]
    assert (arm["status"], arm["is_emulated"]) == ("current", True)
    assert arm["size"] == (TREE / "images/bwa/0.7.18/aarch64.sif").stat().st_size
    assert rows["r/0", "x86_64"]["status"] == "not built"


@pytest.mark.long
def test_missing_build_names_the_architectures_there_are(build):
    assert build(own=from_sif("1")) == ["built"]
    result = attempt("login1", "module load own && srun -C aarch64 bwa", "alice")
    assert result.returncode == 127
    assert "arm1 is aarch64, and own/1 is built only for: x86_64" in result.stderr


@pytest.mark.long
def test_failed_build_leaves_the_old_version_and_the_default(build):
    def loaded(name):
        return as_alice(f"module load {name} && own-exec true && echo $LOADEDMODULES")

    wrong = {"run": "echo 41", "expect": "42"}
    assert build(own=from_sif("1")) == ["built"]
    image = (TREE / "images/own/1/x86_64.sif").resolve()
    (refusal,) = build(status=1, own=from_sif("1", built_for="aarch64"))
    assert "the x86_64 image is for aarch64" in refusal
    kept, refusal = build(status=1, own=[from_sif("1"), from_sif("2", default=True, check=wrong)])
    assert (kept, "did not print '42'" in refusal) == ("current", True)
    assert (loaded("own"), (TREE / "images/own/1/x86_64.sif").resolve()) == ("own/1", image)
    assert not (TREE / "images/own/2").exists()
    assert build(own=[from_sif("1"), from_sif("2", default=True)]) == ["current", "built"]
    assert (loaded("own"), loaded("own/1")) == ("own/2", "own/1")
    assert build(own=[from_sif("1", default=True), from_sif("2")]) == ["current", "current"]
    assert loaded("own") == "own/1"


def test_wrong_checksum_publishes_nothing(build):
    application = from_sif("1")
    application["sif"][0]["sha256"] = "a" * 64
    assert "and the site says aaaa" in build(status=1, own=application)[0]
    assert not list(TREE.glob("*/own"))


def test_registry_and_definition_need_no_way_out_of_the_lab(build, draft, monkeypatch):
    monkeypatch.setenv("APPTAINER_NOHTTPS", "true")
    common = {"version": "1", "architectures": ["x86_64"]}
    check = {"run": "cat /given /made", "expect": "42"}
    draft.write("parts/given", "4")
    with registry.serving() as reference:
        sections = "%files\nparts/given /given\n%post\necho 2 >/made\n"
        draft.write("own.def", f"Bootstrap: docker\r\nFrom: {reference}\r\n{sections}")
        assert build(
            pulled={**common, "registry": f"docker://{reference}", "check": ANY_SHELL},
            own={**common, "definition": "own.def", "files": ["parts/given"], "check": check},
        ) == ["built", "built"]
    assert as_alice("module load own pulled && srun own-exec cat /made && pulled-exec uname") == "2\nLinux"


def test_pulls_at_once_share_no_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("APPTAINER_NOHTTPS", "true")
    monkeypatch.setenv("APPTAINER_CACHEDIR", str(cache := tmp_path / "cache"))
    images = [tmp_path / f"{number}.sif" for number in range(4)]
    with registry.serving() as reference, ThreadPoolExecutor() as pool:
        list(pool.map(partial(pull, f"docker://{reference}", "x86_64", Apptainer().version), images))
    assert all(image.stat().st_size for image in images)
    assert [path for path in cache.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("variant", [{}, {"variant": "v8"}])
def test_arm_build_is_pulled_on_any_machine(monkeypatch, tmp_path, variant):
    monkeypatch.setenv("APPTAINER_NOHTTPS", "true")
    with registry.serving(**variant) as reference:
        pull(f"docker://{reference}", "aarch64", Apptainer().version, image := tmp_path / "image.sif")
    assert ARCH_CODES[image.read_bytes()[45:47]] == "aarch64"


@pytest.mark.long
def test_archive_is_unpacked_onto_the_path(build, tmp_path):
    with zipfile.ZipFile(tmp_path / "own.zip", "w") as archive:
        member = zipfile.ZipInfo("own-1/answer")
        member.external_attr = 0o100755 << 16
        archive.writestr(member, "#!/bin/sh\necho $((6 * $FACTOR))\n")
    application = {
        "version": "1",
        "architectures": ["x86_64"],
        "packages": ["dash"],
        "unpack_only": True,
        "archive": supplied(tmp_path / "own.zip"),
        "commands": ["answer"],
        "environment": {"FACTOR": "7"},
        "check": {"run": "answer", "expect": "42"},
    }
    assert build(own=application) == ["built"]
    assert on("cpu1", "module load own && answer", "bob") == "42"


@pytest.mark.long
def test_builder_without_mmdebstrap_takes_debootstrap(build):
    check = {"run": "hello", "expect": "Hello, world!"}
    on("login1", "mv /usr/bin/mmdebstrap /usr/bin/hidden")
    try:
        made = build(
            hello={"version": "2.10", "packages": ["hello"], "architectures": ["x86_64"], "check": check}
        )
    finally:
        on("login1", "mv /usr/bin/hidden /usr/bin/mmdebstrap")
    assert made == ["built"]


@pytest.mark.long
def test_cuda_build_is_marked_once_its_check_has_passed_in_a_gpu_job(own):
    def marks():
        rows = own.draft.report("software.list")["builds"]
        return [(each["is_cuda"], bool(each["gpu_checked_at"])) for each in rows if each["module"] == "own/a"]

    def verified(expect):
        check = {"run": "echo GPU $CUDA_VISIBLE_DEVICES", "expect": expect}
        recipe = {"version": "a", "packages": "dash", "unpack_only": True, "architectures": "x86_64"}
        own.build(own=recipe | {"check": ANY_SHELL, "cuda": {"check": check}})
        checks = own.draft.report("verify", "gpu1")["checks"]
        return next(
            each["message"] for each in checks if "cuda builds" in each["name"].replace("_", " ").lower()
        )

    assert ("is a stand-in" in verified("GPU 7"), marks()) == (True, [(True, False)])
    verified("GPU 0")
    assert marks() == [(True, True)]
    own.draft.report("software.build", flags=["--only", "own", "--force"])
    assert marks() == [(True, False)]
