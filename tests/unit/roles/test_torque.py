"""qsub, entry by entry of Torque's and PBS Pro's manuals. Real jobs are in test_habits.py."""

import contextlib
import grp
import os
import pwd
import random
import re
import signal
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
from pbs import options, resources
from pbs.cluster import Cluster
from pbs.job import WARNING, slurm_seconds
from pbs.request import LETTERS
from pbs.submit import prepare, source_of
from pbs.values import Refused, start_time

from samples import CHECKOUT

ONE = "--nodes=1 --ntasks-per-node=1"
USER = pwd.getpwuid(os.getuid()).pw_name
SINFO = """\
g1|all*|8|16000|x86_64,a100|gpu:a100:2(S:0),mps:200
g1|gpu|8|16000|x86_64,a100|gpu:a100:2(S:0),mps:200
n1|all*|8|16000|x86_64,ib|(null)
n1|cpu|8|16000|x86_64,ib|(null)
n2|all*|8|16000|x86_64,ib,rhel9|(null)
n2|cpu|8|16000|x86_64,ib,rhel9|(null)
n3|all*|8|64000|x86_64,ib,fat|(null)
n3|cpu|8|64000|x86_64,ib,fat|(null)
"""


class StandIn(Cluster):
    version = "24.11.5"

    def query(self, program, *words):
        licences = "LicenseName=ansys Total=4 Used=0\nLicenseName=matlab@flex Total=9 Used=0\n"
        return {"sinfo": SINFO, "scontrol": licences, "sbatch": f"slurm-wlm {self.version}\n"}[program]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path


def submission(script, *words, **variables):
    Path("job").write_bytes(script if isinstance(script, bytes) else script.encode())
    own = {"HOME": os.environ["HOME"], "USER": USER, **variables}
    return prepare([*words, "job"], StandIn(str(Path.cwd())), own)


def of(directive, *words, **variables):
    return submission(f"#!/bin/sh\n#PBS {directive}\ntrue\n", *words, **variables)


def flags(made):
    return " ".join(flag for flag in made.flags if not re.match("--(job-name|chdir|output|error)=", flag))


SIZES = {
    "-l nodes=1:ppn=2:fat": "--nodes=1 --ntasks-per-node=2 --constraint=fat",
    "-l nodes=2:ib:gpus=1:FAT": "--nodes=2 --ntasks-per-node=1 --gres=gpu:1 --constraint=ib&fat",
    "-l nodes=n1:ppn=4+n2.example.org:ppn=4": "--nodes=2 --nodelist=n1,n2 --ntasks-per-node=4",
    "-l nodes=n1:ppn=2+n1:ppn=2": "--nodes=1 --nodelist=n1 --ntasks-per-node=4",
    "-l nodes=1:n2:ppn=2": "--nodes=1 --nodelist=n2 --ntasks-per-node=2",
    "-l nodes=fat:ppn=3": "--nodes=1 --ntasks-per-node=3 --constraint=fat",
    "-l nodes=1:ppn=4+2:ppn=4": "--nodes=3 --ntasks-per-node=4",
    "-l nodes=1:fat+2:ib": "--nodes=3 --ntasks-per-node=1 --constraint=[fat*1&ib*2] --batch=fat",
    "-l nodes=2+fat:ib": "--nodes=3 --ntasks-per-node=1 --constraint=[x86_64*2&(fat&ib)*1]",
    "-l nodes=2#ib#excl": "--nodes=2 --ntasks-per-node=1 --constraint=ib --exclusive",
    "-l nodes=1:ncpus=4": f"{ONE} --cpus-per-task=4",
    "-l nodes=1:ppn=1:gpus=0": ONE,
    "-l nodes=2:mem=2gb": "--nodes=2 --ntasks-per-node=1 --mem=2048M",
    "-l nodes=2:ppn=4,gpus=1": "--nodes=2 --ntasks-per-node=4 --gres=gpu:1",
    "-l nodes=2,ngpus=4": "--nodes=2 --ntasks-per-node=1 --gres=gpu:2",
    "-l nodes=2,ppn=4": "--nodes=2 --ntasks-per-node=4",
    "-l nodes=2,ncpus=8": "--nodes=2 --ntasks-per-node=4",
    "-l ncpus=2:mem=1gb": "--nodes=1 --ntasks-per-node=2 --mem=1024M",
    "-l nodes=1:ppn=2:walltime=1:00:00": "--nodes=1 --ntasks-per-node=2 --time=60",
    "-l ncpus=6": "--nodes=1 --ntasks-per-node=6",
    "-l procs=8,mem=8gb": "--ntasks=8 --mem-per-cpu=1024M",
    "-l procs=8,gpus=2": "--ntasks=8 --gpus=2",
    "-l procs=8,tpn=4": "--nodes=2 --ntasks-per-node=4",
    "-l size=12": "--ntasks=12",
    "-l mppwidth=4,mppnppn=2,mppdepth=3,mppmem=1gb": (
        "--nodes=2 --ntasks-per-node=2 --cpus-per-task=3 --mem-per-cpu=1024M"
    ),
    "-l select=1:ncpus=4": f"{ONE} --cpus-per-task=4",
    "-l select=ncpus=4:mpiprocs=4": "--nodes=1 --ntasks-per-node=4",
    "-l select=2:mpiprocs=2:ompthreads=3": "--nodes=2 --ntasks-per-node=2 --cpus-per-task=3",
    "-l select=1:ncpus=7:mpiprocs=3": "--nodes=1 --ntasks-per-node=7",
    "-l select=2:ncpus=8:mpiprocs=2:ngpus=2:mem=4gb,place=scatter": (
        "--nodes=2 --ntasks-per-node=2 --cpus-per-task=4 --mem=4096M --gres=gpu:2"
    ),
    "-l select=16:ncpus=2:mem=1gb": "--ntasks=16 --cpus-per-task=2 --mem-per-cpu=512M",
    "-l select=8:ncpus=2:mpiprocs=2:mem=1gb": "--nodes=4 --ntasks-per-node=4 --mem=2048M",
    "-l select=2:ngpus=1": "--nodes=1 --ntasks-per-node=2 --gres=gpu:2",
    "-l select=3:ncpus=2,place=vscatter:exclhost": (
        "--nodes=3 --ntasks-per-node=1 --cpus-per-task=2 --exclusive"
    ),
    "-l select=3:ncpus=2:mem=1gb,place=pack:shared": (
        "--nodes=1 --ntasks-per-node=3 --cpus-per-task=2 --mem=3072M"
    ),
    "-l select=host=n1+vnode=n3": "--nodes=2 --nodelist=n1,n3 --ntasks-per-node=1",
    "-l select=1:ib=true:fat=False:arch=linux": f"{ONE} --constraint=ib --exclude=n3",
    "-l select=1:model=Fat": f"{ONE} --constraint=fat",
    "-l select=1:ngpus=1:gpu_type=A100": f"{ONE} --gres=gpu:a100:1",
    "-l select=1:accelerator=true:accelerator_model=a100": f"{ONE} --gres=gpu:a100:1",
    "-l select=1:naccelerators=2:vmem=1gb": f"{ONE} --mem=1024M --gres=gpu:2",
    "-L tasks=4:lprocs=2:memory=4gb": "--ntasks=4 --cpus-per-task=2 --mem-per-cpu=2048M",
    "-L tasks=1:lprocs=4:swap=2gb:gpus=1:feature=a100": (
        "--nodes=1 --ntasks-per-node=4 --mem=2048M --gres=gpu:1 --constraint=a100"
    ),
    "-L tasks=2:lprocs=all:place=node": "--nodes=2 --ntasks-per-node=8 --exclusive",
    "-l nodes=4,mem=2GB": "--nodes=4 --ntasks-per-node=1 --mem=512M",
    "-l nodes=2:ppn=4,pvmem=1gb": "--nodes=2 --ntasks-per-node=4 --mem=4096M",
    "-l procs=16,pvmem=1tb": "--ntasks=16 --mem-per-cpu=16000M",
}
# What each adds to a job of one core.
ADDITIONS = {
    "-l mem=1.5g": "--mem=1536M",
    "-l mem=1gw": "--mem=8192M",
    "-l MEM=2048kb,pmem=1gb,vmem=9gb": "--mem=2M",
    "-l mem=0": "",
    "-l pmem=2097152": "--mem-per-cpu=2M",
    "-l dmem=512": "--mem-per-cpu=512M",
    "-l vmem=8gb": "--mem=8192M",
    "-l vmem=1pb -q gpu": "--mem=16000M --partition=gpu",
    "-l walltime=10:00": "--time=10",
    "-l walltime=61.5": "--time=2",
    "-l walltime=1:00:00:01  # a day's run": "--time=1441",
    "-l min_walltime=1:00:00,max_walltime=2:00:00": "--time-min=60 --time=120",
    "-l minwclimit=600": "--time-min=10",
    "-l signal=SIGUSR1@5:00": "--signal=B:URG@300",
    "-l feature=ib:fat|rhel9:!a100": "--constraint=ib&(fat|rhel9) --exclude=g1",
    "-l arch=amd64": "--constraint=x86_64",
    "-l opsys=rhel9": "--constraint=rhel9",
    "-l fat": "--constraint=fat",
    "-l excludenodes=n1:n2": "--exclude=n1,n2",
    "-l hostlist=n1+n2": "--exclude=g1,n3",
    "-l qos=high,advres=course": "--qos=high --reservation=course",
    "-l flags=ADVRES:course": "--reservation=course",
    "-l jobflags=dedicated": "--exclusive",
    "-l naccesspolicy=singleuser": "--exclusive=user",
    "-l naccesspolicy=shared": "",
    "-l partition=gpu": "--partition=gpu",
    "-l partition=gpu:cpu": "--partition=gpu,cpu",
    "-l partition=gpu -q all": "--exclude=n1,n2,n3 --partition=all",
    "-l partition=ib": "--exclude=g1",
    "-l software=ansys+2": "--licenses=ansys:2",
    "-l gres=ansys%MATLAB:3": "--licenses=ansys:1,matlab@flex:3",
    "-l matlab=1": "--licenses=matlab@flex:1",
    "-l gres=mps:50": "--gres=mps:50",
    "-l depend=12": "--dependency=afterany:12 --kill-on-invalid-dep=yes",
    "-W x=GRES:gpu@2": "--gres=gpu:2",
    "-W x=nmatchpolicy:exactnode": "",
    '-W x="NACCESSPOLICY:SINGLEJOB;QOS=low"': "--qos=low --exclusive",
    "-W PARTITION:gpu": "--partition=gpu",
    "-W depend=afterok:1.srv:2.srv,afteranyarray:3[].srv,afterstartarray:4.srv[],afternotok:5[6].srv": (
        "--dependency=afterok:1:2,afterany:3,after:4,afternotok:5_6 --kill-on-invalid-dep=yes"
    ),
    "-W block=true,fault_tolerant=y": "--no-kill --wait",
    "-q long@server": "--partition=long",
    "-q @server": "",
    "-A chem -M a@example.org,b": "--account=chem --mail-user=a@example.org,b --mail-type=FAIL",
    "-m bea": "--mail-type=FAIL,BEGIN,END",
    "-m fj": "--mail-type=FAIL,ARRAY_TASKS",
    "-m n -M a": "--mail-user=a",
    "-r n -h -f": "--hold --no-kill --no-requeue",
    "-r y -n": "--exclusive --requeue",
    "-E -k n -j n -z -V": "--exclusive",
    f"-u other@far,{USER}": "",
    "-t 1,5-9%2": "--array=1,5-9%2",
    "-J 2-7:2 -W max_run_subjobs=3": "--array=2-7:2%3",
    "-a 202701021530.20": "--begin=2027-01-02T15:30:20",
}


@pytest.mark.parametrize(
    ("directive", "expected"),
    [*SIZES.items(), *((key, f"{ONE} {added}") for key, added in ADDITIONS.items())],
)
def test_directive_is_translated_without_a_word(directive, expected):
    made = of(directive)
    assert (flags(made), made.request.notices) == (expected.strip(), [])


@pytest.mark.parametrize(
    "directive",
    [
        *(f"-l {key}=1" for key in resources.HARMLESS),
        *(f"-W {key}=2" for key in options.HARMLESS_ATTRIBUTES),
        *[
            "-b 9",
            "-c enabled",
            "-i 5",
            "-k oe",
            "-K 30",
            "-p 10",
            "-R oe",
            "-T site",
            "-x",
            "-X",
            "-j y",
            "-m s",
        ],
        *[
            "-l partition=QDR",
            "-l gres=localhd:10",
            "-l software=python",
            "-l opsys=aix",
            "-l flags=preemptee",
        ],
        *["-l place=group=switch", "-l nmatchpolicy=exactproc", "-l naccesspolicy=uniqueuser"],
        *[
            "-l epilogue=/opt/none.sh",
            "-W group_list=no-such-group",
            "-L tasks=1:usecores",
            "-l select=1:eoe=low",
        ],
        *["-l mem=4", "-l select=1:vmem=100kb"],
        *["-N two words", "-----", "settings follow, if it's Monday"],
    ],
)
def test_what_cannot_change_the_job_is_passed_over_with_a_notice(directive):
    made = of(directive)
    assert (flags(made), len(made.request.notices)) == (ONE, 1)


@pytest.mark.parametrize("mode", ["exclusive_process", "exclusive_thread", "shared", "default", "reseterr"])
@pytest.mark.parametrize("joint", ":,")
def test_gpu_mode_is_no_feature(mode, joint):
    made = of(f"-l nodes=1:ppn=1{joint}gpus=1:{mode}")
    assert flags(made) == f"{ONE} --gres=gpu:1"
    assert mode in made.request.notices[0]


@pytest.mark.parametrize(
    ("directive", "expected", "told"),
    [
        (
            "-l nodes=2:ppn=3+1,mem=7gb",
            "--nodes=3 --ntasks-per-node=3 --mem=3072M",
            "reserves 3 cores on each",
        ),
        (
            "-l select=2:ncpus=4+ngpus=1",
            "--nodes=3 --ntasks-per-node=1 --cpus-per-task=4 --gres=gpu:1",
            "1 GPUs",
        ),
        ("-l nodes=2:ppn=2 -l procs=4", "--nodes=2 --ntasks-per-node=4", "adds to the cores"),
    ],
)
def test_size_that_may_surprise_is_told(directive, expected, told):
    made = of(directive)
    assert flags(made) == expected
    assert told in made.request.notices[0]


def test_project_is_passed_over_and_torques_proxy_user_refused(monkeypatch):
    root = pwd.getpwuid(0)
    monkeypatch.setattr(pwd, "getpwuid", lambda _: root)
    monkeypatch.setattr(os, "getuid", lambda: 2001)
    assert "-A" in of("-P w85").request.notices[0]
    monkeypatch.setattr(os, "getuid", lambda: 0)
    with pytest.raises(Refused, match="sudo -iu"):
        of("-P alice")


@pytest.mark.parametrize(
    ("directive", "told"),
    [
        ("-l nodes=1:ppn=x", '-l nodes=1:ppn=x: "x" is not a count'),
        ("-l nodes=0", "is not a count"),
        ("-l nodes=2+", "a part is empty"),
        ("-l nodes=1:mics=1", "mics has no counterpart"),
        ("-l nodes=1:fat|ib+1:a100", "no choice of features"),
        ("-l nodes=2,select=2", "each state the job's size"),
        ("-l select=1:scratch_local=9gb", "scratch_local has no counterpart"),
        ("-l select=host=n1+host=n2,place=pack", "n1 and n2 are named"),
        ("-l select=1,place=near", '"near" is none of'),
        ("-L lprocs=2", "must begin with tasks="),
        ("-l walltime=1h", '-l walltime=1h: "1h" is not a time like 12:00:00'),
        ("-l mem=lots", "not a size like 4gb"),
        ("-l signal=LOUD@3", "LOUD is not a signal"),
        ("-l hostlist=n1+n9", "no node n9"),
        ("-l advres", "name the reservation"),
        *(
            (f"-l {key}=2", f"{key} has no counterpart")
            for key in ("geometry", "procs_bitmap", "termtime", "trl")
        ),
        ("-W depend=beforeok:3", "put one on the later job"),
        ("-W depend=on:2", "put one on the later job"),
        ("-W depend=syncwith:2", "Slurm has only"),
        ("-W depend=afterokarray:3[][5]", "not for a number of tasks"),
        ("-W depend=afterok:$FIRST", "is not a job like 12"),
        *(
            (directive, "a job's number is missing")
            for directive in (
                "-W depend=afterok:",
                "-W depend=afterok::3",
                "-W depend=",
                "-l depend=afterany",
            )
        ),
        ("-l waltime=60", "did you mean walltime?"),
        ("-l nodes=1:pnn=4", "did you mean ppn?"),
        ("-l select=1:ncpu=4", "did you mean ncpus?"),
        ("-l select=1:gpu_type=h100", 'no GPU of the type "h100"'),
        ("-cwd", "Grid Engine"),
        ("-pe smp 4", "Grid Engine"),
        ("-W stagein=a@far:b", "copy them in the script"),
        ("-W stageout=a@far:b", "copy them in the script"),
        ("-W umask=0999", "not a mask"),
        ("-W pwd=x", "-W pwd is not known"),
        ("-D /jail", "another root"),
        ("-G", "for Windows"),
        ("-u somebody-else", "log in as that user"),
        ("-t 1..9", "is not like 1-100"),
        ("-t 1-2 -I", "cannot be interactive"),
        ("-a 2561", "-a 2561: not a time"),
        ("-r maybe", "neither true nor false"),
        ("-d missing", "there is no folder"),
        ("-w $NOWHERE/x", "'NOWHERE' is not set"),
        ("-v 1=2", "not the name of a variable"),
        ('-F "it\'s"', "-F: No closing quotation"),
        ("-N 'open", "line 2: a quotation is not closed"),
        ("-o a\0b", "line 2: it has a null byte"),
        ("-Q", "line 2: option -Q not recognized"),
        ("-l", "line 2: option -l requires argument"),
    ],
)
def test_the_rest_is_refused(directive, told):
    with pytest.raises(Refused, match=re.escape(told)):
        of(directive)


def test_mistyped_directive_is_translated_or_refused_and_never_a_traceback():
    chance, directives, taken = random.Random(16), [*SIZES, *ADDITIONS], 0
    for _ in range(1500):
        letters = list(" ".join(chance.sample(directives, 2)))
        for _ in range(chance.randint(1, 3)):
            letters[chance.randrange(len(letters))] = chance.choice(["", *"0 :,=+#'\"\\[]|!@%$-"])
        with contextlib.suppress(Refused):
            made = of("".join(letters))
            assert not re.search(r"--(nodes|ntasks|ntasks-per-node|mem|mem-per-cpu)=0", flags(made)), letters
            taken += 1
    assert 100 < taken < 1400


def test_manual_gives_the_fate_of_every_option_resource_and_attribute():
    page = (CHECKOUT / "docs/torque.md").read_text()
    named = set(re.findall(r"-?\w+", " ".join(re.findall(r"`([^`\n]+)`", page))))
    known = {f"-{letter}" for letter in LETTERS if letter != ":"}
    known |= {*resources.HARMLESS, *resources.SYNONYMS, *resources.MEMORY, *resources.SHAPES}
    assert not {*known, *options.ATTRIBUTES, *options.HARMLESS_ATTRIBUTES} - named


CLEAN = "#!/bin/sh\n#PBS -l nodes=2:ppn=4,mem=2gb\n#PBS -q cpu\ntrue\n"


@pytest.mark.parametrize(
    "script",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        f"# caf\xe9\n\n: old\n{CLEAN}".encode("latin-1"),
        CLEAN.replace("#PBS ", "  #PBS\t"),
        CLEAN.replace("#PBS -l ", "#PBS-l"),
        CLEAN.replace(" -", "\xa0\u2013"),
        CLEAN.replace("cpu", "\u201ccpu\u201d"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", " -l "),
        CLEAN.replace("=", " = "),
        CLEAN.replace("2gb", "2 GB,"),
        CLEAN.replace("2gb", "2gb#in all"),
        CLEAN.replace("2gb", "2gb  # it's -l mem=9gb for all"),
        CLEAN.replace("nodes=2:ppn=4,mem=2gb", '"nodes=2:ppn=4,mem=2gb"'),
        CLEAN.replace("2:ppn=4", "'2:ppn=4'"),
        CLEAN.replace(",", ",\\\n  "),
        CLEAN.replace("true", "#PBS\n#PBS_NP=3\n##PBS -h\n# PBS -h\n#SBATCH -N9\ntrue"),
    ],
)
def test_script_as_people_save_and_type_it_asks_for_the_same(script):
    assert flags(submission(script)) == "--nodes=2 --ntasks-per-node=4 --mem=1024M --partition=cpu"


def test_command_line_wins_and_directives_end_at_the_first_command():
    made = submission("#PBS -l walltime=60,nodes=2\n\ncd\n#PBS -q late\n", "-l", "walltime=120")
    assert flags(made) == "--nodes=2 --ntasks-per-node=1 --time=2"
    assert "line 4" in made.request.notices[0]
    assert flags(of("-L tasks=4", "-L", "tasks=2")) == "--ntasks=2"
    assert flags(of("-l select=4", "-l", "nodes=1")) == ONE
    assert flags(of("-l nodes=2,procs=2", "-l", "select=1")) == ONE


def test_slurms_own_directives_get_a_notice():
    assert submission("#SBATCH -N2\ntrue").request.notices == [
        "each #SBATCH line is passed over: only sbatch reads them"
    ]


def test_empty_script_is_told():
    assert "is empty" in submission("").request.notices[0]


def test_prefix_of_directives_can_be_changed_or_emptied(monkeypatch):
    script = "#PBS -h\n#MSUB -n\n"
    assert flags(submission(script, "-C", "#MSUB")) == f"{ONE} --exclusive"
    assert flags(submission(script, "-C", "")) == ONE
    monkeypatch.setenv("PBS_DPREFIX", "#MSUB")
    assert flags(submission(script)) == f"{ONE} --exclusive"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1200", "2027-01-31 12:00"),
        ("1110", "2027-02-01 11:10"),
        ("300900", "2027-03-30 09:00"),
        ("02290900", "2028-02-29 09:00"),
        ("2603010900", "2026-03-01 09:00"),
    ],
)
def test_start_time_is_the_next_such_moment(text, expected):
    assert start_time(text, datetime(2027, 1, 31, 11, 15)) == datetime.fromisoformat(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A=1,B", {"A": "1", "B": "present"}),
        ("A='1,2',B=\"x y\"", {"A": "1,2", "B": "x y"}),
        ("\"A='1,B',B=\"", {"A": "1,B", "B": ""}),
        ("A=1,2,3, B=a=b", {"A": "1,2,3", "B": "a=b"}),
        ("A=x\\,y -v B=$(id)", {"A": "x,y", "B": "$(id)"}),
    ],
)
def test_variables_keep_their_commas_and_quotes(text, expected, monkeypatch):
    monkeypatch.setenv("B", "present")
    assert of(f"-v {text}").request.variables == expected


def test_environment_is_passed_on_only_when_asked_and_never_that_of_a_job():
    own = {"SECRET": "s", "SLURM_NTASKS": "9", "PBS_ARRAYID": "3", "MAIL": "/m", "PATH": "/p", "TZ": "UTC"}
    plain, full = of("-z", **own).environment, of("-V", **own).environment
    assert (own.keys() & plain.keys(), own.keys() - full.keys()) == (
        {"PATH", "TZ"},
        {"SLURM_NTASKS", "PBS_ARRAYID"},
    )
    assert [plain[f"PBS_O_{key}"] for key in ("MAIL", "PATH", "TZ", "SYSTEM")] == ["/m", "/p", "UTC", "Linux"]


@pytest.mark.parametrize(
    ("directive", "start", "workdir"),
    [
        ("-z", "home", "work"),
        ("-d .", "work", "work"),
        ("-d $PBS_O_WORKDIR/../home", "home", "home"),
        ("-w ~", "home", "home"),
        ("-l wd", "work", "work"),
    ],
)
def test_job_starts_where_torque_started_it(directive, start, workdir, folder):
    made = of(directive)
    assert (made.job.folder, made.environment["PBS_O_WORKDIR"]) == (
        str(folder / start),
        str(folder / workdir),
    )


def test_folder_is_named_as_the_user_came_to_it(folder):
    (folder / "link").symlink_to("work")
    assert of("-z", PWD=str(folder / "link")).environment["PBS_O_WORKDIR"] == str(folder / "link")
    assert of("-z", PWD=str(folder)).environment["PBS_O_WORKDIR"] == str(folder / "work")


def outputs(made, folder):
    return [flag.partition("=")[2].removeprefix(f"{folder}/") for flag in made.flags[-2:]]


@pytest.mark.parametrize(
    ("directive", "output", "error"),
    [
        ("-z", "work/job.o%j", "work/job.e%j"),
        ("-N a/50% -j eo", "work/a_50%%.e%j", None),
        ("-j oe -o $HOME/run.out", "home/run.out", None),
        ("-o res/ -e ~", "work/res/job.o%j", "home/job.e%j"),
        ("-o login1:out -e ${PBS_O_HOST}:", "home/out", "home/job.e%j"),
        ("-j oe -o $PBS_JOBNAME.${PBS_JOBID%%.*}.$PBS_QUEUE.$HOSTNAME", "work/job.%j.all.%N", None),
        ("-j oe -v RUN=a.b.c -o ${RUN%.*}-${RUN##*.}-${NONE:-x}$PBS_ARRAYID", "work/a.b-c-x", None),
        ("-j oe -o '$(touch ran)`touch ran`;x'", "work/$(touch ran)`touch ran`;x", None),
        ("-t 1-3 -e err", "work/job.o%A-%a", "work/err-%a"),
        ("-t 1-2 -j oe -o part_${PBS_ARRAYID}.log", "work/part_%a.log-%a", None),
        ("-t 1-2 -o $PBS_JOBID -e ${PBS_JOBID%%[*}", "work/%A[%a]-%a", "work/%A-%a"),
        ("-t 1-2 -j oe -o /dev/null", "/dev/null", None),
        ("-J 1-2 -o out.^array_index^.txt", "work/out.%a.txt", "work/job.e%A.%a"),
    ],
)
def test_output_goes_where_torque_put_it(directive, output, error, folder):
    made = of(directive)
    assert (outputs(made, folder), made.request.notices) == ([output, error or output], [])
    assert os.listdir() == ["job"]


@pytest.mark.parametrize("path", ["$NOWHERE/out", "job/out", "'a\\b'"])
def test_output_that_slurm_could_not_open_goes_to_the_usual_file(path, folder):
    made = of(f"-j oe -o {path}")
    assert (outputs(made, folder)[0], len(made.request.notices)) == ("work/job.o%j", 1)


def test_folders_are_made_for_the_slurm_that_makes_none(monkeypatch, folder):
    assert of("-t 1-5:4 -o a/$PBS_ARRAYID/out").folders == [folder / "work/a"]
    monkeypatch.setattr(StandIn, "version", "22.05.8")
    assert of("-t 1-5:4 -o a/$PBS_ARRAYID/out").folders == [
        folder / "work" / name for name in ("a", "a/1", "a/5")
    ]
    assert outputs(of("-o $PBS_JOBID/out"), folder)[0] == "work/job.o%j"


@pytest.mark.parametrize(
    ("directive", "mask"), [("-W umask=027", 0o27), ("-W umask=18", 0o22), ("-W umask=22 -l select=1", 0o22)]
)
def test_mask_is_read_as_its_system_does(directive, mask):
    assert of(directive).umask == mask


def test_job_changes_to_a_group_of_the_user(monkeypatch):
    other = next(group for group in grp.getgrall() if group.gr_gid != os.getgid())
    monkeypatch.setattr(os, "getgroups", lambda: [other.gr_gid])
    monkeypatch.setattr(options.shutil, "which", lambda *_, **__: "/usr/bin/sg")
    assert of(f"-W group_list=x@far,{other.gr_name}").group == other.gr_name


def test_interactive_job_gets_only_flags_that_salloc_has():
    made = of("-W interactive=true,block=true,depend=afterok:3 -r n -X -l signal=@9")
    assert (flags(made), made.job.script) == (f"{ONE} --dependency=afterok:3 --x11", "")


def stand_in(name, script):
    Path(name).write_text(f"#!/bin/sh\n{script}\n")
    Path(name).chmod(0o755)


def started(made, hosts="n1", tasks="1", **slurm):
    """As slurmd would, on the first of the hosts."""
    stand_in("scontrol", 'printf "%s\\n" $3')
    stand_in("squeue", "echo 1-02:00:00")
    Path("batch").write_text(source_of(made.job))
    given = {"JOB_ID": "12", "JOB_NODELIST": hosts, "JOB_PARTITION": "all", "CLUSTER_NAME": "pine"}
    given |= {"TASKS_PER_NODE": tasks, "JOB_CPUS_PER_NODE": tasks}
    variables = {f"SLURM_{key}": value for key, value in given.items()} | {
        "SLURMD_NODENAME": hosts.split()[0]
    }
    environment = made.environment | variables | slurm
    return subprocess.Popen(
        [sys.executable, "-IS", "batch"], env=environment, stdout=subprocess.PIPE, text=True
    )


def seen(directive, line, **slurm):
    with started(submission(f"#PBS -S /bin/sh {directive}\n{line}\n"), **slurm) as job:
        return job.stdout.read().strip()


@pytest.mark.parametrize(
    ("directive", "slurm", "expected"),
    [
        ("-l procs=5", {"hosts": "a b c", "tasks": "2(x2),1"}, "a a b b c / 5 2 3 2(x2),1"),
        ("-l nodes=2:ppn=2+1", {"hosts": "a b c", "tasks": "2(x3)"}, "a a b b c / 5 2 3 2,2,1"),
        ("-l nodes=n3+n1:ppn=2", {"hosts": "n1 n3", "tasks": "2(x2)"}, "n1 n1 n3 / 3 1 2 2,1"),
        (
            "-l nodes=1:fat+2:ppn=2:ib",
            {"hosts": "n1 n2 n3", "tasks": "2(x3)", "SLURMD_NODENAME": "n3"},
            "n3 n1 n1 n2 n2 / 5 1 3 2,2,1",
        ),
        ("-l select=1:ncpus=7:mpiprocs=3:ompthreads=2", {"tasks": "7"}, "n1 n1 n1 / 3 3 1 3 2 2"),
        ("-l select=1:ncpus=4", {}, "n1 / 1 1 1 1 4 4"),
        ("-L tasks=2:lprocs=2", {"hosts": "a b", "tasks": "1(x2)"}, "a a b b / 4 2 2 2,2"),
    ],
)
def test_script_sees_the_nodes_that_it_asked_for(directive, slurm, expected):
    counts = "$PBS_NP $PBS_NUM_PPN $PBS_NUM_NODES $SLURM_TASKS_PER_NODE $NCPUS $OMP_NUM_THREADS"
    assert seen(directive, f"echo $(cat $PBS_NODEFILE) / {counts}", **slurm) == expected


@pytest.mark.parametrize(
    ("directive", "visible", "expected"),
    [
        ("-l nodes=2:gpus=2", "0,1", "a-gpu0 a-gpu1 b-gpu0 b-gpu1"),
        ("-l nodes=1:gpus=1+1", "3", "a-gpu3"),
        ("-l nodes=1:gpus=1+1", "MIG-4f2", "a-gpu0"),
        ("-l nodes=2", "1", ""),
    ],
)
def test_gpu_file_has_a_line_for_each_gpu(directive, visible, expected):
    slurm = {"hosts": "a b", "tasks": "1(x2)", "CUDA_VISIBLE_DEVICES": visible}
    assert seen(directive, "echo $(cat $PBS_GPUFILE $PBS_MICFILE 2>&1)", **slurm) == expected


@pytest.mark.parametrize(
    ("directive", "expected"),
    [
        ("-l walltime=90", "12 job 90"),
        ("", "12 job 93600"),
        ("-t 1-3", "10[2] job-2 93600 2 2 10[]"),
        ("-J 1-3", "10[2] job 93600 2 2 10[]"),
    ],
)
def test_script_sees_its_number_name_and_time(directive, expected):
    line = 'echo "$PBS_JOBID" $PBS_JOBNAME $PBS_WALLTIME $PBS_ARRAYID $PBS_ARRAY_INDEX "$PBS_ARRAY_ID"'
    assert seen(directive, line, SLURM_ARRAY_JOB_ID="10", SLURM_ARRAY_TASK_ID="2") == expected


@pytest.mark.parametrize("limit", ["UNLIMITED", "365-00:00:00"])
def test_no_limit_is_none_also_after_backfill(limit):
    assert slurm_seconds(limit) == 0


def test_script_sees_the_variables_that_the_manual_lists():
    section = (CHECKOUT / "docs/torque.md").read_text().partition("## What the script sees")[2]
    listed = set(re.findall(r"PBS_\w+", "".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))))
    found = seen("-d . -t 1", "env", SLURM_ARRAY_JOB_ID="10", SLURM_ARRAY_TASK_ID="1")
    assert set(re.findall(r"^PBS_\w+", found, re.MULTILINE)) == listed
    assert "LC_CTYPE" not in found


def test_script_saved_on_windows_runs_with_its_arguments_and_status():
    saved = '\ufeff#!/bin/sh -u\r\necho "$1" \u00e9 $# \'"""\\n\'\r\nexit 7'
    with started(submission(saved, "-S", "/none@far,/bin/sh", "-F", "'$x; y' z")) as job:
        assert (job.stdout.read().split(), job.wait()) == (["$x;", "y", "\u00e9", "2", '"""'], 7)


def test_program_may_take_the_place_of_a_script_and_python_that_of_the_shell():
    with started(prepare(["-S", "/bin/sh", "--", "echo", "-l", "$x"], StandIn(os.getcwd()), {})) as job:
        assert job.stdout.read() == "-l $x\n"
    assert seen(f"-S {sys.executable}", "print(6 * 7)").endswith("42")


def test_prologue_and_epilogue_get_torques_arguments():
    stand_in("before", 'echo "$1 $4 $6 $#"')
    stand_in("after", 'echo "$1 $8 ${10} $#"')
    assert seen("-l prologue=before,epilogue=after", "echo job; exit 3") == "12 job all 7\njob\n12 all 3 10"
    stand_in("before", "exit 1")
    assert seen("-l prologue=before", "echo job") == ""
    assert seen("-l prologue=missing", "echo job") == "job"


def test_private_sandbox_goes_unless_the_script_left_something(folder):
    assert Path(seen("-W sandbox=PRIVATE", "pwd")).parent == folder / "home"
    assert not list((folder / "home").iterdir())
    assert Path(seen("-W sandbox=PRIVATE", "touch kept; echo $PBS_JOBDIR"), "kept").exists()


@pytest.mark.parametrize(
    ("directive", "sent", "trapped"),
    [("", signal.SIGTERM, "TERM"), ("", signal.SIGUSR2, "USR2"), ("-l signal=10@60", WARNING, "USR1")],
)
def test_signal_reaches_the_users_own_trap(directive, sent, trapped):
    own = f"trap 'echo saved; exit 9' {trapped}; echo ready; for i in $(seq 100); do sleep 0.1; done"
    with started(submission(f"#PBS -S /bin/sh {directive}\n{own}")) as job:
        assert job.stdout.readline() == "ready\n"
        job.send_signal(sent)
        assert (job.stdout.read(), job.wait()) == ("saved\n", 9)


def test_cancelling_reaches_the_program_that_the_script_waits_for():
    stand_in(
        "solver", "trap 'echo checkpoint; exit' TERM; echo ready; for i in $(seq 100); do sleep 0.1; done"
    )
    with started(submission(f"#PBS -S /bin/sh\ntrap 'echo tidy' TERM; {os.getcwd()}/solver")) as job:
        assert job.stdout.readline() == "ready\n"
        job.terminate()
        assert job.stdout.read() == "checkpoint\ntidy\n"


def qsub(*words, script=""):
    command = [sys.executable, "-IB", CHECKOUT / "roles/torque/files/torque.py", "qsub", os.getcwd(), *words]
    return subprocess.run(command, input=script, capture_output=True, text=True)


def test_script_on_standard_input_is_submitted_and_a_refusal_leaves_no_folder():
    stand_in("sbatch", 'cat >sent; echo "$@" >flags; echo 12')
    result = qsub("-", "-p", "1", script="#PBS -o res/\necho hello\n")
    assert (result.stdout, result.stderr) == (
        "12\n",
        "qsub: -p is passed over: it has no effect under Slurm\n",
    )
    assert "--job-name=STDIN" in Path("flags").read_text()
    assert "echo hello" in Path("sent").read_text()
    assert Path("res").is_dir()
    stand_in("sbatch", "exit 1")
    assert (qsub("-o", "a/b/").returncode, Path("a").exists()) == (1, False)
    assert qsub("one", "two").returncode == 2
    assert qsub("missing").stderr == "qsub: missing: No such file or directory\n"


def test_slurms_refusal_is_followed_by_its_cause():
    stand_in("sbatch", "exit 1")
    stand_in("sinfo", f"printf '{SINFO}'")
    assert qsub("-q", "batch", "-l", "nodes=2:huge+1:ib", script="true").stderr.splitlines() == [
        "qsub: there is no queue batch; these are: all, cpu, gpu",
        "qsub: no node has the property huge; these are: a100, fat, ib, rhel9, x86_64",
        "qsub: Slurm was asked for --nodes=3 --ntasks-per-node=1 --constraint=[huge*2&ib*1] --batch=huge "
        "--partition=batch",
    ]


def test_interactive_job_names_its_step_whatever_the_sites_launch_parameters():
    stand_in("salloc", 'echo "$@"')
    assert re.search(
        r"--job-name=STDIN \S+/srun --interactive --preserve-env /usr/bin/python3", qsub("-I").stdout
    )


def test_role_installs_every_module():
    listed = re.search(r"each: \[(.*)]", (CHECKOUT / "roles/torque/vars/main.yml").read_text())[1]
    assert listed.split(", ") == sorted(
        file.stem for file in (CHECKOUT / "roles/torque/files/pbs").glob("*.py")
    )
