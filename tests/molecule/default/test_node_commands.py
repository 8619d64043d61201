"""A program in an image runs the node's commands, as a native program would."""

import shlex

import pytest

from in_lab import as_alice, attempt, job_field, on
from motley.waiting import is_met_within, wait_until
from own_software import HOME, from_sif, write_wheel

LEFT = "pgrep -u alice -af 'motley-ru[n]|squashfus[e]|slee[p].142' || true"


def in_image(script, before=""):
    return f"module load bwa && {before} bwa-exec sh -ec {shlex.quote(script)}"


@pytest.mark.parametrize(("arch", "place"), [("x86_64", "gpu1"), ("aarch64", "arm1")])
def test_job_in_an_image_submits_a_job_and_queries_slurm(arch, place, work):
    script = """sbatch -Q --wait -C x86_64 -p cpu -c2 -o out --wrap 'bwa-exec printenv OMP_NUM_THREADS'
    cat out; sacct --helpformat | grep -o JobIDRaw; squeue -h -j $SLURM_JOB_ID -o %u"""
    said = as_alice(f"cd {work}; " + in_image(script, f"srun -C {arch} -w {place} -c1"))
    # Not the one thread of the job that submitted it.
    assert said.split() == ["2", "JobIDRaw", "alice"]


def test_command_of_another_module_runs_in_its_own_image(own):
    own.build(other=from_sif("1", environment={"WHOSE": "other"}))
    script = "command -v other-exec; other-exec sh -c 'echo $WHOSE ${APPTAINER_CONTAINER#*images/}'"
    said = as_alice(f"module load other && {in_image(script)}")
    assert said.splitlines() == ["/apps/commands/other/1/other-exec", "other other/1/x86_64.sif"]


def test_command_gets_arguments_files_folder_and_umask_and_gives_its_status(work):
    node = 'cat; cat <&5; printf "[%s]" "$@" "${PWD##*/}" "$(umask)" "$NEW"; echo err >&2; exit 7'
    script = f"mkdir sub; cd sub; umask 077; echo five >f; echo in | NEW='a\nb' motley-host sh -c '{node}' - "
    result = attempt("login1", f"cd {work}; " + in_image(script + "'a  b' '$HOME' '' 5<f"), "alice")
    assert result.stdout == "in\nfive\n[a  b][$HOME][][sub][0077][a\nb]"
    assert (result.stderr, result.returncode) == ("err\n", 7)


def test_command_has_the_callers_limits_cpus_and_niceness():
    node = "ulimit -s; nice; nproc"
    assert as_alice(
        in_image(f"ulimit -s 4000; nice -n 5 motley-host sh -c '{node}'", "taskset -c 0")
    ).split() == ["4000", "5", "1"]


def test_command_has_the_variables_that_the_user_had():
    native = (
        "module load bwa && export LD_LIBRARY_PATH=/opt/mine OMP_NUM_THREADS=3 HOME=/var/tmp && srun sh -c"
    )
    listing = "env | grep -v ^_= | sort"
    both = f"{listing}; echo ===; bwa-exec motley-host sh -c '{listing}'"
    before, after = as_alice(f"{native} {shlex.quote(both)}").split("\n===\n")
    assert after == before


def test_images_own_commands_come_first_and_no_compiler_comes_from_the_node():
    script = "for name in grep sinfo cmake; do command -v $name || echo none; done"
    own, nodes, compiler = as_alice(f"command -v cmake >/dev/null && {in_image(script)}").split()
    assert (own, nodes.startswith("/.motley/"), compiler) == ("/usr/bin/grep", True, "none")
    assert as_alice(in_image(script, "MOTLEY_HOST_COMMANDS=0")).split()[1] == "none"


@pytest.mark.parametrize(("signal", "status"), [("TERM", "9"), ("KILL", "137")])
def test_signal_reaches_the_command_and_nothing_is_left(signal, status, work):
    node = "import signal as s, time; s.signal(15, lambda *_: exit(9)); open('ready', 'w').close()"
    start = f'motley-host python3 -c "{node}; time.sleep(142)"'
    script = f"mkfifo ready; {start} & cat ready; kill -{signal} $!; wait $! || echo $?"
    assert on("cpu2", f"cd {work}; {in_image(script)}", "alice") == status
    assert is_met_within(lambda: not on("cpu2", LEFT), 30), on("cpu2", LEFT)


@pytest.mark.parametrize("place", ["cpu2", "arm1"])
def test_process_in_the_background_outlives_the_command_and_then_nothing_is_left(place, work):
    # As a daemon does, it leaves its session. It goes on only after the command has ended.
    daemon = "until [ -e go ]; do sleep 0.1; done; bwa 2>&1 | grep -o Version; sinfo -V; touch done"
    script = f"setsid -f sh -c '{daemon}' >out 2>&1 </dev/null; echo started; exit 3"
    assert (
        on(place, f"cd {work}; said=$({in_image(script)}); echo $said $?; touch go", "alice") == "started 3"
    )
    assert is_met_within(lambda: not on(place, LEFT), 30), on(place, LEFT)
    assert as_alice(f"cd {work}; cat out; ls done").split()[::3] == ["Version", "done"]
    assert "slurm-wlm" in as_alice(f"cat {work}/out")


@pytest.mark.parametrize(("how", "signal"), [("nohup setsid", "HUP"), ("setsid", "INT")])
def test_signal_that_the_caller_ignores_stays_ignored(how, signal, work):
    # A script's `&` ignores interrupts.
    start = f"{how} bwa-exec sh -c 'echo >ready; cat go; bwa 2>&1 | grep -o Version' >out"
    script = (
        f"mkfifo ready go; {start} & cat ready; kill -{signal} -- -$!; timeout 20 tee go; wait $!; cat out"
    )
    assert as_alice(f"cd {work}; module load bwa; {script}").strip() == "Version"


@pytest.mark.parametrize("whom", ["$!", "-$!"])
def test_killed_command_leaves_no_image_open(whom, work):
    start = "setsid bwa-exec sh -c 'echo >ready; exec sleep 142'"
    on(
        "cpu2",
        f"cd {work}; module load bwa; mkfifo ready; {start} & cat ready; kill -KILL -- {whom}",
        "alice",
    )
    assert is_met_within(lambda: not on("cpu2", LEFT), 30), on("cpu2", LEFT)


@pytest.mark.parametrize("command", ["printenv PMI_SIZE", "./plain"])
def test_program_without_open_mpi_runs_under_any_launcher(command, work):
    as_alice(f"cd {work}; echo 'echo $PMI_SIZE' >plain; chmod +x plain")
    assert as_alice(f"cd {work}; module load bwa; srun --mpi=pmi2 -n2 bwa-exec {command}") == "2\n2"


def test_program_can_still_call_slurm_after_slurms_warning_signal(work):
    script = "trap 'scontrol update job=$SLURM_JOB_ID comment=warned; exit' USR1; touch ready; "
    script += "while :; do sleep 0.1; done"
    wrapped = shlex.quote(f"module load bwa; exec srun bwa-exec sh -c {shlex.quote(script)}")
    job = as_alice(
        f"cd {work}; sbatch --parsable --time=2 -o out --wrap {shlex.quote(f'bash -lc {wrapped}')}"
    )
    wait_until(lambda: as_alice(f"find {work} -name ready"), "the job to start")
    as_alice(f"scancel --signal=USR1 {job}")
    wait_until(lambda: job_field(job, "Comment") == "warned", "the job to answer")


def test_command_has_the_terminal_and_gets_one_interrupt():
    counting = "import signal, sys; signal.pthread_sigmask(0, [2]); print('ready', input(), flush=True); "
    counting += "signal.sigwait([2]); print('again:', bool(signal.sigtimedwait([2], 1)))"
    driver = f"""import os, pty
child, terminal = pty.fork()
child or os.execlp("bwa-exec", "bwa-exec", "motley-host", "python3", "-c", {counting!r})
def until(text, seen=b""):
    while text not in seen: seen += os.read(terminal, 999)
    return seen
os.write(terminal, b"typed\\n"); until(b"ready typed"); os.write(terminal, b"\\x03")
print(until(b"e\\r\\n").decode().split()[-1])"""
    assert as_alice(f"module load bwa && python3 -c {shlex.quote(driver)}") == "False"


@pytest.mark.long
def test_python_of_an_image_has_pip_and_venvs(own, work):
    check = {"run": "python -c 'print(6 * 7)'", "expect": "42"}
    python = {"version": "3.13", "packages": "python-is-python3", "commands": "python", "check": check}
    for name, platform in (("pure", "any"), ("binary", "linux_x86_64")):
        write_wheel(HOME / work.rpartition("/")[2], name, platform)

    def said(script):
        return as_alice(f"cd {work}; export HOME={work}; module load snake; {script}")

    assert own.build(snake=python | {"architectures": "x86_64"}) == ["built"]
    assert said("pip install -q binary*.whl && srun binary") == "/apps/commands/snake/3.13/python"
    assert said("ls .local/motley/snake/3.13") == "x86_64"
    active = ". env/bin/activate"
    assert (
        said(f"python -m venv env && {active} && srun pip install -q pure*.whl && pure")
        == f"{work}/env/bin/python"
    )
    child = (
        "import subprocess, sys; subprocess.run(['srun', sys.executable, '-c', 'import pure; pure.main()'])"
    )
    assert said(f"module purge; env/bin/python -c {shlex.quote(child)}") == f"{work}/env/bin/python"
    in_bash = "bash -c 'module purge && module load bwa && bwa-exec ls /usr/bin/bwa && sinfo -V'"
    assert said(f"snake-exec {in_bash}").split()[:2] == ["/usr/bin/bwa", "slurm-wlm"]
    shown = (
        "import os, shutil, subprocess as s; print(os.getenv('LD_LIBRARY_PATH').split(':')[0], flush=True); "
    )
    shown += "s.run(['srun', shutil.which('sinfo'), '-V'])"
    assert said(f'LD_LIBRARY_PATH={work} python3.13 -c "{shown}"').split()[:2] == [work, "slurm-wlm"]
    broken = f"{active}; ln -sf /gone env/bin/python; python -V 2>&1 || true"
    assert "is active, but its Python is gone" in said(broken)
