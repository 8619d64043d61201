"""The CUDA kernel, and `gpu-check` on the lab's stand-ins and on what it saved on real machines."""

import ctypes
import json
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from motley.discovery.machine import gpu_type, read_machine
from motley.lab.gpus import install_stand_ins
from motley.model.generations import by_pci_id, by_type
from motley.model.gpus import device_files
from motley.model.keys.monitoring import Monitoring
from motley.node import cuda_kernel, gpu_check, gpu_metrics, nvsmi
from motley.node.reports import split_reports
from samples import CHECKOUT

RECORDED = CHECKOUT / "tests/support/recorded/gpus"
SQUARE = """extern "C" __global__ void square(unsigned *data, unsigned count) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) data[i] = data[i] * data[i] + i;
}"""
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="no CUDA toolkit")


def output(*words):
    result = subprocess.run(words, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@needs_nvcc
def test_ptx_becomes_the_machine_code_that_nvcc_makes_of_its_formula(tmp_path):
    (ours := tmp_path / "ours.ptx").write_bytes(cuda_kernel.PTX)
    (theirs := tmp_path / "theirs.cu").write_text(SQUARE)
    targets = output("nvcc", "--list-gpu-code").split()
    for target in targets:
        output("ptxas", "--warning-as-error", f"-arch={target}", ours, "-o", f"{ours}.{target}")
    output("nvcc", "-cubin", f"-arch={targets[0]}", theirs, "-o", f"{theirs}.{targets[0]}")
    code = [output("readelf", "--hex-dump=.text.square", f"{file}.{targets[0]}") for file in (ours, theirs)]
    assert code[0] == code[1] != ""


@needs_nvcc
def test_each_function_is_called_as_cuda_h_declares_it(tmp_path):
    def shape(kind):
        """Its size, and for a pointer to a number or a handle that one's too."""
        target = getattr(kind, "_type_", "")
        is_pointer = kind in (ctypes.c_char_p, ctypes.c_void_p) or not isinstance(target, str)
        pointed = 0 if isinstance(target, str) else ctypes.sizeof(target)
        return f"Is<{ctypes.sizeof(kind)}, {int(is_pointer)}, {pointed}>"

    lines = [
        "#include <cuda.h>\n#include <string_view>\n#include <type_traits>",
        "#define TEXT(name) #name\n#define EXPANDED(name) TEXT(name)",
        "template <int size, bool pointer, int target> struct Is {",
        "  template <class T> static constexpr bool fits() {",
        "  if constexpr (target) return sizeof(std::remove_pointer_t<T>) == target && std::is_pointer_v<T>;",
        "  else return sizeof(T) == size && std::is_pointer_v<T> == pointer; } };",
        "template <class... Ours> struct Takes { template <class... Theirs>",
        "  static constexpr bool as(CUresult (*)(Theirs...))",
        "  { return (Ours::template fits<Theirs>() && ...); } };",
    ]
    for name, arguments in cuda_kernel.FUNCTIONS.items():
        lines.append(f'static_assert(std::string_view(EXPANDED({name.removesuffix("_v2")})) == "{name}");')
        lines.append(f"static_assert(Takes<{', '.join(map(shape, arguments))}>::as({name}));")
    errors = {
        2: "OUT_OF_MEMORY",
        34: "STUB_LIBRARY",
        46: "DEVICE_UNAVAILABLE",
        100: "NO_DEVICE",
        999: "UNKNOWN",
    }
    errors |= {214: "ECC_UNCORRECTABLE", 221: "JIT_COMPILER_NOT_FOUND", 802: "SYSTEM_NOT_READY"}
    errors |= {803: "SYSTEM_DRIVER_MISMATCH", 804: "COMPAT_NOT_SUPPORTED_ON_DEVICE"}
    lines += [f"static_assert(CUDA_ERROR_{errors[number]} == {number});" for number in cuda_kernel.HINTS]
    (source := tmp_path / "calls.cpp").write_text("\n".join(lines))
    output("nvcc", "-std=c++17", "-c", source, "-o", tmp_path / "calls.o")


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    if not (shutil.which("bwrap") and shutil.which("gcc")):
        pytest.skip("needs bubblewrap and gcc")
    (root := tmp_path_factory.mktemp("stand-ins")).joinpath("usr").mkdir()
    install_stand_ins(root, platform.machine())
    return root


@pytest.fixture
def bare(stand_ins, tmp_path):
    """Runs the launcher as an ordinary user with no network, in a read-only checkout without .venv."""

    def run(behaviour=None, *flags, **variables):
        (given := tmp_path / "behaviour.json").write_text(json.dumps(behaviour or {}))
        words = [
            *(
                "bwrap",
                "--unshare-all",
                "--uid",
                "1000",
                "--ro-bind",
                "/",
                "/",
                "--dev",
                "/dev",
                "--proc",
                "/proc",
            ),
            *("--tmpfs", "/run", "--ro-bind", given, "/run/standin-gpus.json", "--bind", tmp_path, tmp_path),
            *("--ro-bind", stand_ins / "usr/local/bin", "/usr/local/bin", "--tmpfs", "/sys/bus/pci/devices"),
            *(
                word
                for name in ("motley", "src", "pyproject.toml", "requirements.lock")
                for word in ("--ro-bind", CHECKOUT / name, f"/run/checkout/{name}")
            ),
            *(word for n in range(2) for word in ("--dev-bind", "/dev/null", f"/dev/nvidia{n}")),
            *("--chdir", tmp_path, "/run/checkout/motley", "gpu-check", *flags),
        ]
        variables |= {"PATH": "/usr/bin:/bin", "LD_LIBRARY_PATH": stand_ins / "usr/lib", "TMPDIR": "/run"}
        result = subprocess.run(words, env=variables, capture_output=True, text=True)
        assert not re.search("Traceback|bwrap:", result.stderr), result.stderr
        return result.returncode, result.stdout + result.stderr

    return run


def judge(folder):
    """Today's code must read in a machine's saved output what the machine showed."""
    summary = json.loads((folder / "summary.json").read_text())
    reports = split_reports((folder / "discovery.txt").read_text())
    machine, devices = read_machine(reports)[0], nvsmi.read_devices(reports["gpus"])
    assert (
        sorted(file for files in device_files(machine.gpus) for file in files)
        == summary["discovery"]["files"]
    )
    assert machine.cpu
    assert machine.memory
    for device in devices:
        assert by_type(gpu_type(device.name)) in (by_pci_id(device.model), None)
        if not summary["health"]["problems"]:
            assert not device.faults
            assert device.is_in_fabric or not device.fabric
    rows = nvsmi.read_query((folder / "query.csv").read_text())
    assert sorted(row["uuid"] for row in rows) == sorted(device.uuid for device in devices)
    metrics = (folder / "metrics.prom").read_text()
    for row in rows:
        minor = next(device.minor for device in devices if device.uuid == row["uuid"])
        names = [each.metric.prometheus for each in gpu_metrics.readings(row, minor)]
        assert "gpu_temperature_celsius" in names
        assert [name for name in names if f'motley_{name}{{gpu="{minor}"' not in metrics] == []
    assert any(result["gpus"] or result["problem"] for result in summary["kernel"]["results"])
    return summary


@pytest.mark.parametrize("folder", sorted(RECORDED.glob("*/")), ids=lambda folder: folder.name)
def test_output_of_a_real_machine_is_read(folder):
    judge(folder)
    devices = nvsmi.read_devices(split_reports((folder / "discovery.txt").read_text())["gpus"])
    assert all(by_pci_id(device.model) and device.memory_mib for device in devices if not device.has_mig)


def test_sound_machine_passes_and_what_is_saved_serves_the_tests(bare, tmp_path):
    status, said = bare()
    assert (status, re.findall(r"(?m)^(\w+): passed", said)) == (
        0,
        ["discovery", "health", "collector", "kernel"],
    )
    summary = judge(tmp_path / "gpu-check")
    assert len(summary["kernel"]["lines"]) == 2
    assert summary["collector"]["cpu_seconds"] > 0
    assert Monitoring().interval == gpu_check.INTERVAL_SECONDS


@pytest.mark.parametrize(
    ("behaviour", "failed", "message"),
    [
        ({"1": {"cuda": "wrong 1"}}, ["kernel"], "000000000001: 1 of the kernel's 100000 answers are wrong"),
        ({"0": {"cuda": "cuLaunchKernel 0"}}, ["kernel"], "of the kernel's 100000 answers are wrong"),
        ({"0": {"cuda": "cuDevicePrimaryCtxRetain 46"}}, ["kernel"], "UNAVAILABLE): another process holds"),
        (
            {"0": {"cuda": "cuCtxSynchronize 719"}},
            ["kernel"],
            "cuCtxSynchronize failed with error 719 (unknown)",
        ),
        ({"nvswitch": True}, ["health", "kernel"], "802 (CUDA_ERROR_SYSTEM_NOT_READY): the NVSwitch fabric"),
        ({"0": {"temperature.gpu": "[GPU requires reset]"}}, ["collector"], "no readings of /dev/nvidia0"),
        ({"0": {"mig": "Enabled"}, "1": {"mig": "Enabled"}}, ["kernel"], "MIG mode has no slices"),
        ({"driver": False}, ["discovery"], "couldn't communicate with the NVIDIA driver"),
    ],
    ids=str,
)
def test_each_part_can_fail(bare, behaviour, failed, message):
    status, said = bare(behaviour)
    assert (status, re.findall(r"(?m)^(\w+): FAILED", said)) == (1, failed)
    assert message in said


def test_each_mig_slice_and_each_whole_gpu_gets_a_process(bare):
    status, said = bare({"0": {"mig": "Enabled", "slices": ["3g.20gb", "1g.5gb"]}}, "--json")
    tried = [[gpu["uuid"][-1] for gpu in each["gpus"]] for each in json.loads(said)["kernel"]["results"]]
    assert (status, tried) == (0, [["1"], ["0"], ["0"]])


def test_gpus_that_the_user_has_not_chosen_are_left_alone(bare):
    assert bare({"0": {"cuda": "wrong 1"}}, CUDA_VISIBLE_DEVICES="1")[0] == 0


def test_gpu_that_cuda_does_not_show_is_a_fault():
    result = {"problem": "", "gpus": [{"name": "a", "uuid": "b", "problem": ""}]}
    assert cuda_kernel.problems(result, 1) == []
    assert cuda_kernel.problems(result, 2) == ["CUDA shows 1 GPUs in place of 2"]


def test_library_that_is_not_the_drivers_is_named(tmp_path):
    (tmp_path / "libcuda.so.1").write_text("damaged")
    words = (sys.executable, "-I", "-c", Path(cuda_kernel.__file__).read_text())
    said = subprocess.run(words, env={"LD_LIBRARY_PATH": tmp_path}, capture_output=True).stdout
    assert json.loads(said)["problem"].endswith("install the driver's CUDA library")


def test_only_its_own_output_is_written_over(motley, bare, tmp_path):
    (tmp_path / "notes").write_text("mine")
    status, _, err = motley("gpu-check", "--save", tmp_path)
    assert (status, "holds other files" in err, len([*tmp_path.iterdir()])) == (2, True, 1)
    assert [bare({"driver": False}, "--save", name)[0] for name in ("a", "a", "notes", "/usr/a")] == [
        1,
        1,
        2,
        2,
    ]


def test_serial_numbers_and_other_peoples_programs_are_not_saved(bare, tmp_path):
    name = "A</product_name><serial>1234</serial><process_name>/home/secret</process_name><product_name>"
    bare({"0": {"name": name}})
    assert "<serial>N/A</serial><process_name>N/A<" in (tmp_path / "gpu-check/discovery.txt").read_text()
