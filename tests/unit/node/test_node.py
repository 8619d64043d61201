"""The health check and the collector."""

import os
import struct
from types import SimpleNamespace

import pytest

from motley.node import bounded, cluster_metrics, gpu_metrics, gpu_setup, health, metrics, nvsmi, nvswitch
from motley.node.sinks import Ganglia, prometheus_text
from motley.waiting import wait_until
from samples import sample, samples

NODE = {
    "memory_mib": 1,
    "mounts": [],
    "links": [],
    "fabric_ports": 0,
    "fabric_cards": 0,
    "gpu_cards": 0,
    "disks": ["/"],
    "min_free_mib": 1,
    "skip": [],
}
GPUS = {
    "gpus": [{"file": "/dev/nvidia0", "mig": ["2g.20gb", "1g.10gb"]}, {"file": "/dev/nvidia3", "mig": []}]
}


@pytest.fixture(autouse=True)
def program(tmp_path, monkeypatch):
    """Puts a script before the real program of its name."""
    monkeypatch.setattr(bounded, "RUN", tmp_path / "run")
    monkeypatch.setattr(bounded, "PATH", f"{tmp_path}:{os.defpath}")

    def put(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return put


def by_name(found):
    return {each.metric.ganglia.format_map(each.labels): each.value for each in found}


def test_stuck_command_is_not_started_again_while_it_lives(tmp_path):
    # Outside the process group, it outlives the kill as one on a dead mount does.
    stuck = (
        f"echo >>{tmp_path}/starts; setsid timeout 60 sh -c 'until test -e {tmp_path}/go; do sleep 0.1; done'"
    )
    assert bounded.run("a", "sh", "-c", stuck, seconds=2).is_hung
    assert bounded.run("a", "sh", "-c", stuck).is_hung
    assert (tmp_path / "starts").read_text() == "\n"
    assert bounded.run("other", "echo", "fine").output == "fine\n"
    (tmp_path / "go").touch()
    wait_until(lambda: not bounded.run("a", "true").is_hung, "the lock to be free")


@pytest.mark.parametrize("listed", ["1g.10gb", "1g.10gb+me"])
def test_slice_with_media_engines_is_distinguished_from_a_plain_one(program, tmp_path, listed):
    ids = "<gpu_instance_id>{}</gpu_instance_id><compute_instance_id>0</compute_instance_id>"
    program(
        "nvidia-smi",
        f"""case $1 in
        -q) echo '<nvidia_smi_log><attached_gpus>1</attached_gpus><gpu><uuid>GPU-a</uuid>
          <minor_number>0</minor_number><mig_mode><current_mig>Enabled</current_mig></mig_mode>
          <mig_devices>{"".join(f"<mig_device>{ids.format(gi)}</mig_device>" for gi in (9, 13))}
          </mig_devices></gpu></nvidia_smi_log>';;
        -L) echo 'GPU 0: NVIDIA A100 (UUID: GPU-a)
          MIG {listed}     Device  0: (UUID: MIG-b)
          MIG 1g.10gb     Device  1: (UUID: MIG-c)';;
        mig) echo '
        |   0  MIG 1g.10gb         19       13          6:1     |
        |   0  MIG 1g.10gb+me      20        9          2:1     |';;
        esac""",
    )
    names = (f"gpu0/gi{gi}{ci}/access" for gi in (9, 13) for ci in ("", "/ci0"))
    (minors := tmp_path / "minors").write_text("".join(f"{name} {n}\n" for n, name in enumerate(names)))

    def differences(*mig):
        gpus = [{"file": "/dev/nvidia0", "mig": list(mig)}]
        return list(gpu_setup.differences({"gpus": gpus, "persistence": False, "mig_minors": minors}))

    assert differences("1g.10gb", "1g.10gb+me") == ["link the slices of /dev/nvidia0"]
    assert differences("1g.10gb", "1g.10gb") == ["cut /dev/nvidia0 into 1g.10gb, 1g.10gb"]


def test_dead_mount_is_a_fault_and_no_hang(program, monkeypatch):
    program("stat", "exec sleep 60")
    monkeypatch.setattr(bounded, "SECONDS", 0.2)
    found = health.faults(NODE | {"mounts": ["/proc", "/gone"], "skip": ["disks"]}, {})
    assert found == ["/proc does not answer", "/gone is not mounted"]


@pytest.mark.parametrize(
    ("expected", "message"),
    [
        ({"memory_mib": 2**30}, "MiB of memory, and at least 1073741824 are expected"),
        ({"min_free_mib": 2**40}, "/ has under 1099511627776 MiB free"),
        ({"disks": ["/gone"]}, "/gone cannot be read"),
        ({"links": ["ib0", "ib1"]}, "link ib1 is down"),
        ({"links": ["ib2"]}, "link ib2 is missing"),
        ({"fabric_ports": 2}, "1 of 2 fabric ports are active"),
        ({"fabric_cards": 2}, "1 of 2 fabric cards"),
        ({"gpu_cards": 2}, "1 of 2 GPUs are on the PCI bus"),
    ],
)
def test_fault_says_what_is_wrong(tmp_path, monkeypatch, expected, message):
    states = {"net/ib0/operstate": "up", "net/ib1/operstate": "down"}
    states |= {"infiniband/a/ports/1/state": "4: ACTIVE", "infiniband/a/ports/2/state": "2: INIT"}
    for slot, kind in enumerate(("0x030200", "0x040300")):
        states |= {f"../bus/pci/devices/{slot}/vendor": "0x10de", f"../bus/pci/devices/{slot}/class": kind}
    for name, text in states.items():
        (tmp_path / "class" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "class" / name).write_text(text)
    monkeypatch.setattr(health, "SYS", tmp_path / "class")
    assert health.faults(NODE, {}) == []
    (fault,) = health.faults(NODE | expected, {})
    assert message in fault
    assert health.faults(NODE | expected | {"skip": ["memory", "disks", "links", "gpus"]}, {}) == []


@pytest.mark.parametrize(
    ("name", "old", "new", "fault"),
    [
        ("4xv100-535.xml", "<total>0</total>", "<total>2</total>", "has 2 uncorrected ECC errors"),
        ("8xa100-535.xml", "dram_uncorrectable>0<", "dram_uncorrectable>1<", "has 1 uncorrected ECC errors"),
        ("8xa100-535.xml", "<reset_required>No", "<reset_required>Yes", "needs a reset"),
        (
            "telegraf-rtx-4000-sff-ada-v13.xml",
            "recovery_action>None",
            "recovery_action>Reboot",
            "needs a reset",
        ),
    ],
)
def test_gpu_faults_in_real_reports(name, old, new, fault):
    text = sample(f"nvidia-smi/{name}").read_text()
    assert {device.faults for device in nvsmi.read_devices(text)} == {()}
    assert nvsmi.read_devices(text.replace(old, new))[0].faults == (fault,)


@pytest.mark.parametrize(
    ("state", "reason", "found", "update"),
    [
        ("MIXED", "", [], []),
        ("MIXED", "", ["a", "b"], ["state=drain", "reason=motley health: a; b"]),
        ("IDLE+DRAIN", "motley health: a", ["a"], []),
        ("IDLE+DRAIN", "motley health: a", ["b"], ["state=drain", "reason=motley health: b"]),
        ("IDLE+DRAIN", "motley health: a", [], ["state=undrain"]),
        ("IDLE+DRAIN", "new fans", [], []),
        ("IDLE+DRAIN", "new fans", ["a"], []),
        ("DOWN+DRAIN", "motley health: a", [], []),
        ("IDLE", "motley health: a", ["a"], ["state=drain", "reason=motley health: a"]),
    ],
)
def test_only_its_own_drain_is_touched(state, reason, found, update):
    shown = f"NodeName=n\n   State={state} ThreadsPerCore=1\n" + (
        reason and f"   Reason={reason} [root@2026-01-01T00:00:00]\n"
    )
    assert health.change(shown, found) == update


@pytest.mark.parametrize("file", samples("nvidia-smi/query-*"), ids=lambda file: file.name)
def test_real_query_is_read_by_its_header(file):
    rows = nvsmi.read_query(file.read_text())
    found = by_name(gpu_metrics.readings(rows[0], 0))
    if "t4" in file.name:
        assert not {"temperature.memory", "power.draw.average"} & rows[0].keys()
        assert (found["gpu0_util"], found["gpu0_mem_used"], found["gpu0_ecc_uncorrected"]) == (2, 100, 5)
    else:
        assert (len(rows), found["gpu0_mem_total"], found["gpu0_mem_clock"]) == (8, 81559, 2619)


def test_gpu_is_named_by_its_minor_and_what_it_lacks_is_left_out(program):
    report = "<nvidia_smi_log><gpu><uuid>A</uuid><minor_number>3</minor_number></gpu></nvidia_smi_log>"
    table = "uuid, utilization.gpu [%], power.draw [W], temperature.gpu, clocks_event_reasons.active\n"
    table += (
        "Unable to determine the device handle for GPU0000:07:00.0: Unknown Error\nA, 0, [N/A], N/A, 0x25"
    )
    program("nvidia-smi", f"test $1 = -q && exec echo '{report}'; echo '{table}'; exit 15")
    (bounded.RUN / "gpu-jobs").mkdir(parents=True)
    for job, note in {"7": "0 ann", "8": "1,2 bob", "9": ""}.items():
        (bounded.RUN / "gpu-jobs" / job).write_text(note)
    assert by_name(gpu_metrics.GpuSource().samples(GPUS)) == {
        "gpu_query_hung": 0,
        "gpu_driver_missing": 0,
        "gpu_count": 1,
        "gpu3_util": 0,
        "gpu3_throttled": 1,
        "gpu3_throttle_reason": "power cap, heat",
        "gpu3_job": "8",
        "gpu3_user": "bob",
    }
    assert gpu_metrics.gpu_jobs(GPUS)["/dev/nvidia0"] == {"7": "ann", "8": "bob"}


def test_lost_gpu_does_not_hide_the_others(program, tmp_path, monkeypatch):
    table = "uuid, utilization.gpu [%], power.draw [W]\nA, 7, 1\nB, 8, 1"
    program("nvidia-smi", f"test $1 = -q && echo >>{tmp_path}/reports && exit 15; echo '{table}'")
    (tmp_path / "slot").mkdir()
    (tmp_path / "slot/information").write_text("GPU UUID: \t A\nBus Type: \t PCIe\nDevice Minor: \t 3\n")
    monkeypatch.setattr(gpu_metrics, "DRIVER", tmp_path)
    source = gpu_metrics.GpuSource()
    assert [by_name(source.samples(GPUS))["gpu3_util"] for _ in range(2)] == [7, 7]
    assert (tmp_path / "reports").read_text() == "\n"


def test_other_makers_gpu_only_needs_its_file(program):
    program("nvidia-smi", "echo '<nvidia_smi_log></nvidia_smi_log>'")
    gpus = {"gpus": [{"file": "/dev/null"}, {"file": "/dev/gone"}]}
    assert health.faults(NODE, gpus) == ["1 of 2 GPUs, without /dev/gone"]


def test_missing_driver_and_hung_query_are_metrics_of_their_own(program, monkeypatch):
    program("nvidia-smi", "echo NVIDIA-SMI has failed; exit 9")
    found = by_name(gpu_metrics.GpuSource().samples(GPUS))
    assert found == {"gpu_query_hung": 0, "gpu_driver_missing": 1, "gpu_count": 0}
    program("nvidia-smi", "exec sleep 60")
    monkeypatch.setattr(bounded, "SECONDS", 0.2)
    assert by_name(gpu_metrics.GpuSource().samples(GPUS)) == {"gpu_query_hung": 1}


def test_port_counters(tmp_path):
    (counters := tmp_path / "mlx5_0/ports/1/counters").mkdir(parents=True)
    for name, text in {
        "../state": "4: ACTIVE",
        "port_rcv_data": "10",
        "symbol_error": "3",
        "link_downed": "N/A",
    }.items():
        (counters / name).write_text(f"{text}\n")
    found = by_name(cluster_metrics.fabric(tmp_path))
    assert found == {"fabric_mlx5_0_1_active": 1, "fabric_mlx5_0_1_in": 40, "fabric_mlx5_0_1_symbol_error": 3}


@pytest.mark.parametrize("file", samples("lnet-real/*/client.txt"), ids=lambda file: file.parent.name)
def test_real_routes_are_counted(program, tmp_path, file):
    shown = next(part for part in file.read_text().split("\n$ ") if part.startswith("lnetctl route show -v"))
    (tmp_path / "shown").write_text(shown)
    program("lnetctl", f"cat {tmp_path}/shown")
    found = by_name(cluster_metrics.lustre({"here": "/proc", "gone": "/gone"}))
    assert found["lustre_routes_up"] + found["lustre_routes_down"] == shown.count("gateway:") > 0
    assert (found["lustre_here_mounted"], found["lustre_gone_mounted"]) == (1, 0)


def test_ganglia_gets_traffic_as_a_rate_and_nothing_when_a_counter_restarts():
    sink = Ganglia("n:n", "127.0.0.1", 1, 60)

    def sent(total, now):
        packets = [*sink.packets([metrics.PORT_BYTES.of(total, card="a", port=1, way="in")], now)]
        return packets[1].rpartition(struct.pack(">I", 2))[2].rstrip(b"\0") if packets else None

    assert [sent(1000, 0), sent(1500, 10), sent(5, 20)] == [None, b"50", None]


def test_prometheus_gets_base_units_and_text_as_labels_but_no_user():
    found = [metrics.GPU_FIELDS["memory.used"].of(2, gpu=0), metrics.GPU_JOB.of('a"b', gpu=0)]
    found.append(metrics.GPU_USER.of("alice", gpu=0))
    assert [line for line in prometheus_text(found).splitlines() if line[0] != "#"] == [
        'motley_gpu_memory_used_bytes{gpu="0"} 2097152',
        'motley_gpu_job_info{gpu="0",job_id="a\\"b"} 1',
    ]


def test_set_up_loads_peermem_and_waits_for_the_fabric(program, tmp_path, monkeypatch):
    gpu = "<minor_number>0</minor_number><persistence_mode>Enabled</persistence_mode>"
    program("modprobe", f"echo $1 >{tmp_path}/loaded; exit 1")
    program(
        "nvidia-smi",
        f"""test -e {tmp_path}/joined && state=Completed || state='In Progress'
        echo "<nvidia_smi_log><gpu>{gpu}<fabric><state>$state</state></fabric></gpu></nvidia_smi_log>" """,
    )
    monkeypatch.setattr(nvswitch, "is_managed", lambda: True)
    monkeypatch.setattr(
        gpu_setup, "time", SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: (tmp_path / "joined").touch())
    )
    gpu_setup.set_up({"gpus": [{"file": "/dev/nvidia0", "mig": []}], "persistence": True, "peermem": True})
    assert ((tmp_path / "loaded").read_text(), (tmp_path / "joined").exists()) == ("nvidia-peermem\n", True)
