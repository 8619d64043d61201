"""From the portal's form to a script, and from Slurm's words to the pages'."""

import subprocess
from collections import Counter

import pytest

from motley.software.texts import printed
from motley.software.withdrawing import JOB
from motley_portal.errors import Refused
from motley_portal.slurm.cluster import Node, count_gpus
from motley_portal.submit.form import Form, errors, slurm_memory, slurm_time, source_text
from motley_portal.submit.offer import Offer, Partition, built_modules
from motley_portal.submit.script import job_files
from motley_portal.web.history import as_text


def node(arch, state="idle", **gpus):
    return Node("n", [], state, 2, 0, 2000, 0, [arch], Counter(gpus), Counter(), "")


@pytest.fixture
def offer(tmp_path):
    for name, summary in {
        "dpcpp/1": "oneAPI, for x86_64 only",
        "mpi": "MPI",
        "app/2": r"An \034app\034",
    }.items():
        (file := tmp_path / f"modules/{name}.lua").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f'whatis("{summary}")\n')
    (tmp_path / "modules/app/.modulerc.lua").touch()
    (tmp_path / "images/app/2").mkdir(parents=True)
    (tmp_path / "images/app/2/aarch64.sif").touch()
    partitions = {
        "gpu": Partition("UNLIMITED", [node("x86_64", a100=2)]),
        "arm": Partition("1:00:00", [node("aarch64")]),
    }
    return Offer(partitions, built_modules(str(tmp_path)), ["physics"], ["normal"], {"ansys": 2})


def test_offer_is_what_is_built(offer):
    assert (list(offer.kinds), list(offer.modules)) == (
        ["script", "python", "mpi", "sycl"],
        ["app/2", "dpcpp/1", "mpi"],
    )
    assert offer.modules["app/2"] == ('An "app"', ("aarch64",))


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"name": "a\n#SBATCH --hold"}, "name"),
        ({"kind": "openmp"}, "kind"),
        ({"account": "other"}, "account"),
        ({"tasks": "0"}, "tasks"),
        ({"cores": "٢"}, "cores"),
        ({"memory": "4"}, "memory"),
        ({"time": "soon"}, "time"),
        ({"licences": "ansys:3"}, "licences"),
        ({"source": " \r\n"}, "source"),
        ({"source": "a\0"}, "source"),
        ({"partition": "arm", "gpus": "1"}, "gpus"),
        ({"partition": "arm", "kind": "sycl"}, "arch"),
        ({"module": "app/2", "arch": "x86_64"}, "arch"),
    ],
)
def test_mistake_is_told_at_its_field(offer, typed, field):
    assert list(errors(Form.of({"source": "true"} | typed), offer)) == [field]


def test_form_wins_over_the_scripts_own_lines_and_an_empty_field_leaves_them(offer):
    source = "\ufeff#!/bin/bash\r\n#SBATCH -n 4\r\n\r\n#SBATCH -t 5\r\necho a\r\n#SBATCH -H\r\n"
    form = Form.of({"source": source, "time": " 2 hours", "module": "app/2", "gpus": "0", "name": 'a "b" \\'})
    assert errors(form, offer) == {}
    assert job_files(form, offer)["job.sh"].split("\n") == [
        "#!/bin/bash -l",
        *("#SBATCH -n 4", r'#SBATCH --job-name="a \"b\" \\"'),
        *("#SBATCH --time=120", "#SBATCH --constraint=aarch64", ""),
        *("module load app/2 || exit", "", "echo a", "#SBATCH -H", ""),
    ]


@pytest.mark.parametrize("source", ['printf "%s|" "$@"', '#!/usr/bin/perl\nprint map { "$_|" } @ARGV'])
def test_arguments_stay_words_in_any_language(offer, tmp_path, source):
    for name, text in job_files(Form.of({"source": source, "arguments": "'a b' $(id);c"}), offer).items():
        (tmp_path / name).write_text(text)
    said = subprocess.check_output(["/bin/bash", tmp_path / "job.sh"], env={"SLURM_SUBMIT_DIR": tmp_path})
    assert said == b"a b|$(id);c|"


def test_times_and_sizes_are_taken_as_people_type_them():
    times = ("90", "1.5h", "1H 30 min", "2d", "1:30:00", "2-12")
    assert list(map(slurm_time, times)) == ["90", "90", "90", "2880", "1:30:00", "2-12"]
    assert list(map(slurm_memory, ("4G", "4 GiB", "0.5gb", "500M"))) == ["4096M", "4096M", "512M", "500M"]
    with pytest.raises(Refused, match="UTF-8"):
        source_text("echo é".encode("utf-16"))


def test_nodes_and_gpus_are_read():
    assert count_gpus("gpu:a100:2(S:0,1),gpu:1g.5gb:7(IDX:0,3),gpu:1,shard:8") == {
        "a100": 2,
        "1g.5gb": 7,
        "": 1,
    }
    states = ("idle~", "idle*", "mixed-", "allocated+", "draining", "inval")
    assert [node("", each).condition for each in states] == [
        "idle",
        "down",
        "mixed",
        "full",
        "drained",
        "down",
    ]


def test_no_cell_is_a_formula():
    assert [as_text(cell) for cell in ("=a", " @a", "-1", "\t=", "a=b")] == [
        "'=a",
        "' @a",
        "'-1",
        "'\t=",
        "a=b",
    ]


def test_withdrawn_module_is_not_offered(tmp_path):
    (folder := tmp_path / "modules").mkdir()
    (folder / "gnu.lua").write_text(text := printed("gnu.lua", name="gnu"))
    (folder / "mpi.lua").write_text(printed("withdrawn.lua", module="mpi", last_job=7, job=JOB) + text)
    assert [*built_modules(str(tmp_path))] == ["gnu"]
