"""Discovery, health, metrics, the driver and MIG, on the stand-in GPUs."""

import json
from contextlib import ExitStack, contextmanager

import pytest

from in_lab import (
    as_alice,
    attempt,
    ganglia_metrics,
    motley,
    node_field,
    on,
    read_until,
    restore,
    running_job,
    stand_in_gpus,
    wait_for_empty_queue,
    wait_until_idle,
)
from motley.lab.places import STATE, container
from motley.lab.process import execute
from motley.node import metrics
from motley.node.sinks import prometheus_text
from motley.waiting import wait_until
from packages import publish


def wait_for_metrics(**wanted):
    """None is for one that must be absent."""

    def have_arrived():
        found = ganglia_metrics().get("gpu1", {})
        return {name: found.get(name) for name in wanted} == wanted

    wait_until(have_arrived, f"gpu1 to report {wanted}", 150)


@contextmanager
def restoring():
    try:
        yield
    finally:
        wait_for_empty_queue()
        restore("head1,gpu1")
        wait_until_idle("gpu1")


def test_discovered_hardware_is_enough_for_a_site(draft):
    del draft.data["hardware"]
    for group in draft.data["groups"].values():
        group.pop("hardware", None)
    assert draft.report("discover")["hardware"]["findings"] == []
    hosts = draft.report("show")["hosts"]
    assert (hosts["arm1"]["arch"], hosts["gpu1"]["gres"]) == ("aarch64", ["gpu:standin:2"])
    assert hosts["cpu1"]["features"] == hosts["cpu2"]["features"] != hosts["gpu1"]["features"]
    with stand_in_gpus({"0": {"lost": True}}):
        again = draft.report("discover", "gpu1")["hardware"]
    assert not again["changed"]
    assert "1 standin on /dev/nvidia1 in place of 2" in again["findings"][0]["message"]
    # Slurm's own check may have drained it meanwhile, and the next is a minute away.
    on("gpu1", "motley-health")
    wait_until_idle("gpu1")


@pytest.mark.parametrize("check", ["motley-health", pytest.param(":", id="by Slurm", marks=pytest.mark.long)])
def test_node_is_drained_while_a_gpu_is_gone_and_its_job_goes_on(draft, check):
    with running_job("--gres=gpu:1"):
        with stand_in_gpus({"1": {"lost": True}}):
            attempt("gpu1", check)
            wait_until(lambda: node_field("gpu1", "%T") == "draining", "Slurm to run the health check", 120)
            status = draft.report("status")
            shown = motley("status", "--site", draft.folder).stdout
        on("gpu1", "motley-health")
        wait_until(lambda: node_field("gpu1", "%T") in ("mixed", "allocated"), "gpu1 to return")
    assert "draining gpu1: motley health: 1 of 2 GPUs, without /dev/nvidia1" in shown
    assert (status["jobs"], status["gpus"]["standin"]["held"]) == ({"running": 1}, 1)


@pytest.mark.long
def test_verify_fails_on_a_gpu_that_computes_wrong_or_not_at_all(draft):
    with stand_in_gpus({"0": {"cuda": "cuCtxSynchronize 719"}, "1": {"cuda": "wrong 3"}}):
        ((check, message),) = draft.failed_checks("gpu1").items()
    assert check == ("job runs a cuda kernel", "gpu1")
    assert "000000000000: cuCtxSynchronize failed with error 719" in message
    assert "000000000001: 3 of the kernel's 100000 answers are wrong" in message


@pytest.mark.long
@pytest.mark.parametrize("limit", [{"per_job": {"gpus": 1}}, {"total": {"gpus": 1}}], ids=str)
def test_verify_keeps_to_the_users_limit_on_gpus(draft, limit):
    draft.data["policy"]["accounts"]["physics"]["users"]["alice"] = limit
    with restoring():
        draft.apply("head1")
        checks = draft.report("verify", "gpu1")["checks"]
    assert [each["status"] for each in checks if each["name"] == "job runs a cuda kernel"] == ["passed"]


def test_gpu_check_runs_on_a_node_without_root():
    summary = json.loads(
        on("gpu1", "/usr/local/sbin/motley-node gpu-check --json --save $(mktemp -d)", "alice")
    )
    assert (summary["ok"], len(summary["kernel"]["lines"])) == (True, 2)


def test_someone_elses_drain_is_left_alone():
    on("head1", "scontrol update nodename=gpu1 state=drain reason='new fans'")
    try:
        with stand_in_gpus({"0": {"ecc.errors.uncorrected.volatile.total": "2"}}):
            assert (
                attempt("gpu1", "motley-health; motley-node faults").stdout
                == "/dev/nvidia0 has 2 uncorrected ECC errors\n"
            )
        on("gpu1", "motley-health")
        assert node_field("gpu1", "%T %E") == "drained new fans"
    finally:
        on("head1", "scontrol update nodename=gpu1 state=resume")


@pytest.mark.long
def test_mount_that_never_answers_does_not_hang_the_check():
    # Nobody reads this FUSE channel, so the kernel makes every caller wait.
    dead = "exec 9<>/dev/fuse; mount -i -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0 dead /apps"
    said = attempt(
        "cpu2", f"unshare --mount sh -ec '{dead}; timeout 40 motley-node faults 9<&-; true'"
    ).stdout
    assert said == "/apps does not answer\n"


@pytest.mark.long
def test_hung_query_and_missing_driver_harm_nothing_else():
    with stand_in_gpus({"hangs": True}):
        wait_for_metrics(gpu_query_hung="1")
        assert "load_one" in ganglia_metrics()["gpu1"]
    with stand_in_gpus({"driver": False}):
        wait_for_metrics(gpu_query_hung="0", gpu_driver_missing="1")
    with stand_in_gpus({"1": {"power.draw": "[N/A]"}}):
        wait_for_metrics(gpu_driver_missing="0", gpu0_power="52.75", gpu1_power=None)
    wait_until_idle("gpu1")


@pytest.mark.long
def test_metrics_return_after_the_monitor_host_restarts():
    execute("podman", "restart", "--time=0", container("head1"))
    wait_until(
        lambda: attempt("head1", "systemctl is-active gmetad slurmctld").returncode == 0, "head1 to boot"
    )
    wait_until(lambda: attempt("head1", ": </dev/tcp/127.0.0.1/8651 && sinfo").returncode == 0, "its daemons")
    wait_for_metrics(gpu_count="2", machine_type="x86_64")
    wait_until(lambda: "load_one" in ganglia_metrics().get("arm1", {}), "arm1's metrics", 120)
    wait_until(
        lambda: ganglia_metrics().get("head1", {}).get("slurm_nodes_idle") == "4", "Slurm's metrics", 120
    )


@pytest.mark.long
def test_prometheus_takes_the_same_metrics(draft):
    draft.data["monitoring"]["prometheus"] = True
    draft.data["groups"]["gpu"]["packages"] = ["promtool"]
    scrape = "python3 -c \"import urllib.request as u; print(u.urlopen('http://127.0.0.1:9100/metrics').read().decode())\""
    own = f"{scrape} | grep motley_"
    try:
        draft.apply("gpu1")
        with running_job("--gres=gpu:1") as job:
            wait_until(
                lambda: f'motley_gpu_job_info{{gpu="0",job_id="{job}"}} 1' in attempt("gpu1", own).stdout,
                "the job",
            )
            assert 'motley_gpu_utilization_ratio{gpu="0"} 0.9\n' in on("gpu1", own)
        on("gpu1", f"{own} | promtool check metrics")
        (STATE / "shared/all.prom").write_text(prometheus_text(every_metric()))
        on("gpu1", "promtool check metrics </srv/shared/all.prom")
    finally:
        restore("gpu1")
    assert "motley_" not in attempt("gpu1", own).stdout


def every_metric():
    known = [
        each
        for each in (*vars(metrics).values(), *metrics.GPU_FIELDS.values())
        if isinstance(each, metrics.Metric)
    ]
    return [each.of("text" if each.text_label else 1) for each in known]


@pytest.mark.long
def test_job_gets_the_file_of_its_type_with_two_models_out_of_order(draft):
    probe = "for d in /dev/nvidia?; do head -c0 $d 2>/dev/null && echo $d; done; true"
    draft.data["hardware"]["gpubox"]["gpus"] = [
        {"type": "big", "files": "/dev/nvidia1", "cores": "0-1"},
        {"type": "small", "files": "/dev/nvidia0"},
    ]
    with restoring():
        draft.apply("head1,gpu1")
        assert as_alice(f"srun --gres=gpu:big:1 sh -c '{probe}'") == "/dev/nvidia1"
        with running_job("--gres=gpu:big:1") as job:
            wait_for_metrics(gpu0_job="none", gpu1_job=job, gpu1_user="alice")


@pytest.mark.long
def test_mig_waits_for_the_running_job_and_outlives_a_reboot(draft):
    draft.data["hardware"]["gpubox"]["gpus"] = [
        {"type": "standin", "mig": ["1g.5gb+me", "3g.20gb"]},
        {"type": "standin"},
    ]
    with restoring():
        with running_job("--gres=gpu:2"):
            assert "waits for a node without jobs" in draft.apply("head1,gpu1")["gpu1"]["pending"][0]
            assert ("MIG" in on("gpu1", "nvidia-smi -L"), node_field("gpu1", "%G")) == (
                False,
                "gpu:standin:2",
            )
            report = draft.report("plan", "head1,gpu1")
            assert (report["files"], report["daemons"], bool(report["pending"])) == ([], [], True)
        assert "the controller too" in draft.apply("gpu1")["gpu1"]["pending"][0]
        assert "cut /dev/nvidia0 into 1g.5gb+me, 3g.20gb" in draft.apply("head1,gpu1")["gpu1"]["changes"]
        execute("podman", "restart", "--time=0", container("gpu1"))
        wait_until(lambda: attempt("gpu1", "scontrol show slurmd").returncode == 0, "slurmd to start at boot")
        # The stand-in gives the larger slice, which is made first, the instance 7.
        assert on("gpu1", "readlink /dev/motley-mig/nvidia0-gi1") == "/dev/nvidia-caps/nvidia-cap14"
        wait_until_idle("gpu1")
        checks = draft.report("verify", "gpu1")["checks"]
        assert [each["status"] for each in checks if "cuda" in each["name"]] == ["passed"]
        wait_until_idle("gpu1")
        with (
            running_job("--gres=gpu:standin:1") as whole,
            running_job("--gres=gpu:standin_3g.20gb:1") as piece,
        ):
            wait_for_metrics(gpu0_job=piece, gpu1_job=whole)
    assert "MIG" not in on("gpu1", "nvidia-smi -L")


@pytest.mark.long
def test_gpu_job_outlives_a_lost_gres_conf_and_a_stopped_controller(draft):
    with restoring(), running_job("--gres=gpu:2"):
        draft.data["hardware"]["gpubox"]["gpus"] = [{"type": "standin"}]
        on("head1", "rm /etc/slurm/gres.conf")
        assert "jobs on gpu1 would end" in draft.apply("head1", status=1)["head1"]["message"]
        restore("head1")
        on("head1", "systemctl stop slurmctld")
        try:
            assert "whether gpu1 has jobs" in draft.apply("head1", status=1)["head1"]["message"]
        finally:
            on("head1", "systemctl start slurmctld")
        assert "keeps the old GPUs of gpu1" in draft.apply("head1")["head1"]["pending"][0]
        assert node_field("gpu1", "%G") == "gpu:standin:2"


def nvidias_repository():
    """A stand-in: empty packages under the real names, and an nvcc that only echoes."""
    folder = STATE / "shared/nvidia"
    for name in ("nvidia-driver-cuda", "nvidia-kernel-open-dkms"):
        for branch in (570, 580):
            publish(folder, name, f"{branch}.1-1")
    publish(folder, "cuda-toolkit-12-8", "12.8.1-1", {"usr/local/cuda-12.8/bin/nvcc": '#!/bin/sh\necho "$@"'})
    return {"url": "file:/srv/shared/nvidia"}


@pytest.mark.long
def test_driver_change_waits_for_the_running_job(draft):
    def installed():
        return on("gpu1", "dpkg-query -W -f '${Version} ' nvidia-driver-cuda nvidia-kernel-open-dkms")

    draft.data["repositories"]["extra"] = {"nvidia": nvidias_repository()}
    draft.data["nvidia"] = {"driver": "nvidia", "branch": "570", "cuda": "12.8"}
    draft.write("host_vars/gpu1.yml", "nvidia_headers: ''")
    with restoring():
        draft.apply("gpu1")
        assert installed() == "570.1-1 570.1-1"
        assert (
            as_alice("srun --gres=gpu:1 bash -lc 'module load cuda && nvcc $CUDA_HOME'")
            == "/usr/local/cuda-12.8"
        )
        draft.data["nvidia"]["branch"] = "580"
        with running_job("--gres=gpu:1"):
            assert "(580) waits for a node without jobs" in draft.apply("gpu1")["gpu1"]["pending"][0]
            assert installed() == "570.1-1 570.1-1"
        after = draft.apply("gpu1")["gpu1"]
        assert (after["pending"], after["changes"][0]) == ([], "drain gpu1")
        assert installed() == "580.1-1 580.1-1"
        draft.data["nvidia"]["branch"] = "570"
        with ExitStack() as stack:
            with running_job("--gres=gpu:1") as job:
                roll = stack.enter_context(draft.started("roll", "--hosts", "gpu"))
                read_until(roll, f"Waiting for job {job} on gpu1")
                assert (node_field("gpu1", "%T"), installed()) == ("draining", "580.1-1 580.1-1")
            assert json.loads(roll.communicate()[0])["done"] == ["gpu1"]
        assert (node_field("gpu1", "%T"), installed()) == ("idle", "570.1-1 570.1-1")

        # The lab has one GPU node, so it plays the others too.
        draft.data["nvidia"]["branch"] = "580"
        draft.write("host_vars/gpu1.yml", "{nvidia_headers: '', nvidia_is_canary: false}")
        assert "waits for `motley roll`" in draft.apply("gpu1")["gpu1"]["pending"][0]
        assert (node_field("gpu1", "%T"), installed()) == ("idle", "570.1-1 570.1-1")
        assert (draft.report("roll", "gpu")["done"], installed()) == (["gpu1"], "580.1-1 580.1-1")

        draft.data["nvidia"]["branch"] = "570"
        draft.write("host_vars/gpu1.yml", "nvidia_headers: ''")
        with stand_in_gpus({"driver": False}):
            assert "its new GPU driver does not work" in draft.apply("gpu1", 1)["gpu1"]["message"]
            assert node_field("gpu1", "%T") == "drained"
        on("gpu1", "motley-health")


MANAGER = """#!/bin/sh
case $(dpkg-query -W -f '${Version}' nvidia-driver-cuda) in VERSION-*) ;; *) exit 1;; esac
while sleep 1; do :; done
"""
DAEMON = """[Service]
ExecStart=/usr/bin/{program}
ExecStartPost=sh -c 'echo start %N >>/run/standin-log'
ExecStop=sh -c 'echo stop %N >>/run/standin-log'
[Install]
WantedBy=multi-user.target
"""
MODPROBE = """#!/bin/sh
echo modprobe "$@" >>/run/standin-log
[ "$1" != nvidia-peermem ] || { echo Invalid argument; exit 1; }
"""
BECOME_HGX = """
mkdir -p /run/standin-pci/card && cd /run/standin-pci/card && echo 0x15b3 >vendor && echo SMDL=SW_MNG >vpd
mount --bind /run/standin-pci /sys/bus/pci/devices
"""


def hgx_repository():
    """A stand-in: the real names, and a Fabric Manager that runs only beside a driver of its own version."""
    folder, units = STATE / "shared/hgx", "usr/lib/systemd/system"
    driver = {f"{units}/nvidia-persistenced.service": DAEMON.format(program="sleep infinity")}
    for version in ("570.1", "580.1", "580.2", "580.3"):
        publish(folder, "libcuda1", f"{version}-1", {"usr/local/sbin/modprobe": MODPROBE})
        publish(folder, "nvidia-driver-cuda", f"{version}-1", driver, f"Depends: libcuda1 (= {version}-1)\n")
        publish(folder, "nvidia-kernel-open-dkms", f"{version}-1")
    # The newest driver has none.
    for suffix, version in (("-570", "570.1"), ("", "580.1"), ("", "580.2")):
        files = {
            "usr/bin/nv-fabricmanager": MANAGER.replace("VERSION", version),
            f"{units}/nvidia-fabricmanager.service": DAEMON.format(program="nv-fabricmanager"),
        }
        publish(folder, f"nvidia-fabricmanager{suffix}", f"{version}-1", files)
        imex = {f"{units}/nvidia-imex.service": DAEMON.format(program="sleep infinity")}
        publish(folder, f"nvidia-imex{suffix}", f"{version}-1", imex)
    for name in ("nvlsm", "infiniband-diags"):
        publish(folder, name, "2025.1-1")
    return {"url": "file:/srv/shared/hgx"}


@contextmanager
def as_hgx():
    # An earlier test's driver has the same version, and other contents.
    attempt("gpu1", "apt-get purge -qq '^nvidia-'")
    on("gpu1", BECOME_HGX)
    try:
        with stand_in_gpus({"nvswitch": True}):
            yield
    finally:
        on("gpu1", "umount /sys/bus/pci/devices; motley-health")
        attempt("gpu1", "systemctl disable --now nvidia-fabricmanager nvidia-persistenced nvidia-imex")
        attempt("gpu1", "apt-get purge -qq '^nvidia-' libcuda1 nvlsm")


@pytest.mark.long
def test_hgx_node_gets_fabric_manager_at_the_drivers_version(draft):
    def installed():
        listing = on(
            "gpu1", "dpkg-query -W -f '${Package}=${Version} ${Status}\\n' libcuda1 'nvidia-fab*' 'nvls*'"
        )
        return [line.split()[0] for line in listing.splitlines() if line.endswith(" installed")]

    draft.write("host_vars/gpu1.yml", "nvidia_headers: ''")
    with restoring(), as_hgx():
        on("gpu1", "motley-health")
        assert "fabric is not up (In Progress), and Fabric Manager does not run" in node_field("gpu1", "%E")
        draft.data["repositories"]["extra"] = {"nvidia": hgx_repository()}
        draft.data["nvidia"] = {"driver": "nvidia", "branch": "570"}
        draft.apply("gpu1")
        assert installed() == ["libcuda1=570.1-1", "nvidia-fabricmanager-570=570.1-1", "nvlsm=2025.1-1"]
        on("gpu1", "apt-get install -qq nvidia-imex-570 && systemctl daemon-reload")
        on("gpu1", "systemctl start nvidia-imex nvidia-persistenced; motley-health; rm /run/standin-log")

        draft.data["nvidia"]["branch"] = "580"
        draft.apply("gpu1")
        assert installed()[:2] == ["libcuda1=580.2-1", "nvidia-fabricmanager=580.2-1"]
        assert on("gpu1", "dpkg-query -W -f '${Version}' nvidia-imex") == "580.2-1"
        steps = on("gpu1", "cat /run/standin-log").splitlines()
        assert [step.split()[-1] for step in steps if "ib_umad" not in step] == [
            *("nvidia-imex", "nvidia-fabricmanager", "nvidia-persistenced"),
            *("nvidia_peermem", "nvidia_uvm", "nvidia_drm", "nvidia_modeset", "nvidia", "nouveau"),
            *("nvidia-persistenced", "nvidia-fabricmanager", "nvidia-imex"),
        ]
        assert draft.apply("gpu1")["gpu1"]["changes"] == []
        wait_until_idle("gpu1")
        assert {
            each["status"] for each in draft.report("verify", "gpu1")["checks"] if "cuda" in each["name"]
        } == {"passed"}

        # The host's own upgrade takes the driver away from its Fabric Manager.
        with running_job("--gres=gpu:1"):
            on("gpu1", "apt-get install -qq nvidia-driver-cuda nvidia-kernel-open-dkms libcuda1")
            assert "Fabric Manager and IMEX waits for a node" in draft.apply("gpu1")["gpu1"]["pending"][0]
        assert any("580.3 with 580.2" in each for each in draft.apply("gpu1")["gpu1"]["changes"])

        draft.data["nvidia"]["peermem"] = True
        on("gpu1", "systemctl disable --now nvidia-fabricmanager")
        assert "peermem does not load (Invalid argument)" in draft.apply("gpu1")["gpu1"]["pending"][0]
        assert (
            on("gpu1", "systemctl is-enabled nvidia-fabricmanager; motley-node faults") == "enabled\nhealthy"
        )
        assert ("peermem is loaded", "gpu1") in draft.failed_checks("gpu1")

        del draft.data["hardware"]["gpubox"]["gpus"]
        (kind,) = draft.report("discover", "gpu1")["hardware"]["kinds"].values()
        assert kind["nvswitch"] == "nvlink5"
