"""What a module's command adds to Apptainer's start, in the lab: `.venv/bin/python benchmarks/wrapper.py`."""

import subprocess

from motley.lab.places import container

# On the host, so that entering the container is not measured. By turns, so that both meet the same load.
MEASURE = """
import statistics, subprocess, time
plain = ["apptainer", "--silent", "exec", "--bind", "/apps,/home", "/apps/images/bwa/0.7.18/x86_64.sif"]
commands = {
    "bwa-exec true": ["/apps/commands/bwa/0.7.18/bwa-exec", "true"],
    "apptainer exec": [*plain, "true"],
    "bwa-exec motley-host true": ["/apps/commands/bwa/0.7.18/bwa-exec", "motley-host", "true"],
}
times = {name: [] for name in commands}
for _ in range(100):
    for name, words in commands.items():
        started = time.perf_counter()
        subprocess.run(words, check=True)
        times[name].append(1000 * (time.perf_counter() - started))
for name, each in times.items():
    print(f"{name}: {statistics.median(each):.1f} ms")
rounds = list(zip(*times.values()))
print(f"the wrapper adds {statistics.median(own - plain for own, plain, _ in rounds):.1f} ms")
print(f"a command of the node's takes {statistics.median(node - own for own, _, node in rounds):.1f} ms")
"""

if __name__ == "__main__":
    as_alice = ["runuser", "--login", "alice", "--command=python3"]
    subprocess.run(
        ["podman", "exec", "-i", container("login1"), *as_alice], input=MEASURE.encode(), check=True
    )
