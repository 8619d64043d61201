"""What decides oneAPI's folder, and what the builder makes of an installation."""

import os
import subprocess

import pytest

from motley.software import oneapi
from motley.software.builder.oneapi import _complete_wheels, _link_parts
from motley.software.builder.running import BuildError
from motley.software.locks import shipped_locks, write_locks
from motley.software.oneapi_commands import commands
from motley.software.recipes import jobs_of
from sites import load, tiny_with

PARTS = ("mkl/2026.0/lib/a", "mpi/2021.9/bin/mpicc", "mpi/2021.18/bin/mpicc", "tbb/2023.0/lib/a")


def job_with(folder, keys=""):
    text = tiny_with(f"software: {{path: /apps, oneapi: {{accept_licence: true, {keys}}}}}")
    (job,) = jobs_of(load(folder, text))
    return job


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_shipped_locks_have_the_compilers_at_the_versions_of_their_modules():
    for name, wanted in oneapi.CONDA.items():
        locked = dict(pin.split("=")[:2] for pin in shipped_locks()[wanted])
        assert locked[f"{name}_impl_linux-64"] == oneapi.PINNED[name]
    assert {*oneapi.ONLY_IN_IFX} <= {pin.split("=")[0] for pin in shipped_locks()[oneapi.CONDA["ifx"]]}


def test_renewed_lock_installs_beside_the_old_one_under_the_same_module_names(tmp_path):
    before, wanted = job_with(tmp_path), oneapi.CONDA["dpcpp"]
    write_locks(tmp_path, {wanted: (*shipped_locks()[wanted], "zlib=9=0")})
    after = job_with(tmp_path)
    assert after.request["folder"] != before.request["folder"]
    assert after.request["files"].keys() == before.request["files"].keys()
    assert after.request["folder"] in after.request["files"]["modules/dpcpp/2025.3.2.lua"]


def test_changed_command_gets_a_new_folder_and_a_new_check_but_no_new_installation(tmp_path, monkeypatch):
    before = job_with(tmp_path)
    monkeypatch.setattr(oneapi, "commands", lambda prefix: commands(prefix)[1:])
    after = job_with(tmp_path)
    assert after.request["commands_folder"] != before.request["commands_folder"]
    assert (after.inputs == before.inputs, after.check == before.check) == (True, False)


def test_repository_gives_fortran_unless_the_site_chooses(tmp_path):
    usual = job_with(tmp_path, "source: repository, version: '1'")
    chosen = job_with(tmp_path, "source: repository, version: '1', packages: intel-basekit")
    assert "intel-oneapi-compiler-fortran" in usual.request["packages"]
    assert (chosen.request["packages"], chosen.wanted) == (("intel-basekit",), ())


def test_every_command_and_check_is_a_script():
    for each in commands("/apps/oneapi/1"):
        assert "there is no check" not in each["check"], each["name"]
        for shell, script in (("sh", each["text"]), ("bash", each["check"])):
            assert subprocess.run([shell, "-nc", script]).returncode == 0, each["name"]


def test_each_compiler_is_taken_from_the_newest_folder_that_has_it(tmp_path):
    touch(tmp_path / "opt/intel/oneapi", *PARTS, "compiler/2025.3/bin/icx", "compiler/2026.2/bin/ifx")
    _link_parts(tmp_path)
    found = [(tmp_path / name).resolve().name for name in ("dpcpp", "ifx", "intel-mpi")]
    assert found == ["2025.3", "2026.2", "2021.18"]


def test_only_fortran_may_be_missing(tmp_path):
    touch(tmp_path / "c/opt/intel/oneapi", *PARTS, "compiler/2025.3/bin/icx")
    _link_parts(tmp_path / "c")
    assert not os.path.lexists(tmp_path / "c/ifx")
    touch(tmp_path / "fortran/opt/intel/oneapi", *PARTS, "compiler/2025.3/bin/ifx")
    with pytest.raises(BuildError, match="it has no compiler"):
        _link_parts(tmp_path / "fortran")


def test_links_for_wheels_replace_nothing(tmp_path):
    debug = tmp_path / "intel-mpi/lib/mpi/debug/libmpi.so"
    touch(tmp_path, "mkl/lib/libmkl_rt.so.3", "mkl/include/intel64/lp64/a.mod", debug)
    for _ in range(2):
        _complete_wheels(tmp_path)
    assert (tmp_path / "mkl/lib/libmkl_rt.so").is_file()
    assert (tmp_path / "mkl/include/mkl/intel64/lp64/a.mod").is_file()
    assert not debug.is_symlink()
