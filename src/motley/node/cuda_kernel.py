"""Runs a kernel on each GPU that CUDA shows this process, and prints how each did as JSON.

It needs only the driver, which compiles the PTX. `verify` sends this file to a job, so it imports no other.
"""

from __future__ import annotations

import ctypes
import json
import os
import random
import uuid
from contextlib import suppress
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from typing import Any

# data[i] = data[i] * data[i] + i. A driver takes any PTX version and any target older than its own.
PTX = b"""\
.version 6.0
.target sm_50
.address_size 64

.visible .entry square(.param .u64 data, .param .u32 count)
{
    .reg .pred %outside;
    .reg .b32 %count, %block, %width, %thread, %i, %x, %y;
    .reg .b64 %generic, %start, %offset, %place;

    ld.param.u64 %generic, [data];
    ld.param.u32 %count, [count];
    mov.u32 %block, %ctaid.x;
    mov.u32 %width, %ntid.x;
    mov.u32 %thread, %tid.x;
    mad.lo.s32 %i, %block, %width, %thread;
    setp.ge.u32 %outside, %i, %count;
    @%outside bra DONE;
    cvta.to.global.u64 %start, %generic;
    mul.wide.u32 %offset, %i, 4;
    add.s64 %place, %start, %offset;
    ld.global.u32 %x, [%place];
    mad.lo.s32 %y, %x, %x, %i;
    st.global.u32 [%place], %y;
DONE:
    ret;
}
"""
# More blocks than any GPU has multiprocessors.
COUNT, THREADS = 100_000, 256

INT, HANDLE = POINTER(c_int), POINTER(c_void_p)
# By exported name. Without _v2, the memory functions take addresses of 32 bits.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "cuInit": (c_uint,),
    "cuGetErrorName": (c_int, POINTER(c_char_p)),
    "cuDeviceGetCount": (INT,),
    "cuDeviceGet": (INT, c_int),
    "cuDeviceGetName": (c_char_p, c_int, c_int),
    "cuDeviceGetUuid_v2": (c_void_p, c_int),
    "cuDevicePrimaryCtxRetain": (HANDLE, c_int),
    "cuDevicePrimaryCtxRelease_v2": (c_int,),
    "cuCtxSetCurrent": (c_void_p,),
    "cuCtxSynchronize": (),
    "cuModuleLoadData": (HANDLE, c_char_p),
    "cuModuleGetFunction": (HANDLE, c_void_p, c_char_p),
    "cuMemAlloc_v2": (POINTER(c_uint64), c_size_t),
    "cuMemcpyHtoD_v2": (c_uint64, c_void_p, c_size_t),
    "cuMemcpyDtoH_v2": (c_void_p, c_uint64, c_size_t),
    "cuLaunchKernel": (c_void_p, *[c_uint] * 7, c_void_p, HANDLE, HANDLE),
}
RESET = "drain the node, and reset the GPU or reboot"
MISMATCH = "libcuda and the loaded driver are of different versions; reboot the node"
HINTS = {
    2: "another process holds the GPU's memory",
    34: "this libcuda is the toolkit's stub; take its folder out of LD_LIBRARY_PATH",
    46: "another process holds a GPU in exclusive-process mode, or its compute mode is Prohibited",
    100: "the driver is not loaded, this process may open no GPU, or a GPU in MIG mode has no slices",
    214: RESET,
    221: "install the driver's libnvidia-ptxjitcompiler",
    802: "the NVSwitch fabric is not up; nvidia-fabricmanager must run, at exactly the driver's version",
    803: MISMATCH,
    804: MISMATCH,
    999: f"see that the module nvidia_uvm is loaded and /dev/nvidia-uvm exists; if so, {RESET}",
}


class CudaError(Exception):
    pass


class Driver:
    def __init__(self) -> None:
        try:
            self._library = ctypes.CDLL("libcuda.so.1")
            for name, arguments in FUNCTIONS.items():
                getattr(self._library, name).argtypes = arguments
        except (OSError, AttributeError) as error:
            raise CudaError(f"{error}; install the driver's CUDA library") from None

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._library, name)(*arguments):
            self._library.cuGetErrorName(status, byref(text := c_char_p()))
            problem = f"{name} failed with error {status} ({(text.value or b'unknown').decode()})"
            raise CudaError(": ".join(filter(None, (problem, HINTS.get(status)))))

    def get(self, kind: Any, name: str, *arguments: object) -> Any:
        """Calls a function that returns its result through its first argument."""
        self.call(name, byref(result := kind()), *arguments)
        return result


def squared(cuda: Driver, device: c_int, numbers: list[int]) -> list[int]:
    values = (c_uint32 * len(numbers))(*numbers)
    size, count = ctypes.sizeof(values), c_uint32(len(numbers))
    context = cuda.get(c_void_p, "cuDevicePrimaryCtxRetain", device)
    try:
        cuda.call("cuCtxSetCurrent", context)
        module = cuda.get(c_void_p, "cuModuleLoadData", PTX)
        kernel = cuda.get(c_void_p, "cuModuleGetFunction", module, b"square")
        data = cuda.get(c_uint64, "cuMemAlloc_v2", size)
        cuda.call("cuMemcpyHtoD_v2", data, values, size)
        parameters = (c_void_p * 2)(ctypes.addressof(data), ctypes.addressof(count))
        blocks = -(-len(numbers) // THREADS)
        cuda.call("cuLaunchKernel", kernel, blocks, 1, 1, THREADS, 1, 1, 0, None, parameters, None)
        cuda.call("cuCtxSynchronize")
        cuda.call("cuMemcpyDtoH_v2", values, data, size)
    finally:
        # This frees the rest. A failure here would hide the first one.
        with suppress(CudaError):
            cuda.call("cuDevicePrimaryCtxRelease_v2", device)
    return list(values)


def try_gpu(cuda: Driver, index: int) -> dict[str, str]:
    found = {"name": "", "uuid": "", "problem": ""}
    numbers = [random.getrandbits(32) for _ in range(COUNT)]
    try:
        device = cuda.get(c_int, "cuDeviceGet", index)
        cuda.call("cuDeviceGetName", name := ctypes.create_string_buffer(256), 256, device)
        cuda.call("cuDeviceGetUuid_v2", identity := ctypes.create_string_buffer(16), device)
        found |= {"name": name.value.decode(), "uuid": f"GPU-{uuid.UUID(bytes=identity.raw)}"}
        answers = squared(cuda, device, numbers)
    except CudaError as error:
        return found | {"problem": str(error)}
    wrong = sum(answer != (x * x + i) % 2**32 for i, (x, answer) in enumerate(zip(numbers, answers)))
    return found | {"problem": f"{wrong} of the kernel's {COUNT} answers are wrong" if wrong else ""}


def try_gpus() -> dict[str, Any]:
    # So that the driver's compiler is tried each time, and nothing is left in the user's home.
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    try:
        (cuda := Driver()).call("cuInit", 0)
        count = cuda.get(c_int, "cuDeviceGetCount").value
    except CudaError as error:
        return {"problem": str(error), "gpus": []}
    return {"problem": "", "gpus": [try_gpu(cuda, index) for index in range(count)]}


def problems(result: dict[str, Any], expected: int) -> list[str]:
    """The problems in a result of `try_gpus`."""
    if result["problem"]:
        return [result["problem"]]
    found = [
        f"{gpu['name']} {gpu['uuid']}: {gpu['problem']}".strip() for gpu in result["gpus"] if gpu["problem"]
    ]
    shown = len(result["gpus"])
    return found + [f"CUDA shows {shown} GPUs in place of {expected}"] * (shown != expected)


if __name__ == "__main__":
    print(json.dumps(try_gpus()))
