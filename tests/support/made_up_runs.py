"""A stand-in for the queue, whose jobs print what a test makes up; and logs in the programs' own layouts."""

from motley.bench.entry import Entry
from motley.bench.jobs import Outcome
from motley.model.hostlist import fold
from motley.slurm.admission import Submitter

XEON = "model name\t: Intel(R) Xeon(R) Gold 6248 CPU @ 2.50GHz\nflags\t\t: fma avx512f\n"


def hpl_row(n=1000, nb=64, gflops=100.0, check="2.1e-03 ...... PASSED"):
    return f"WR11C2R4 {n:>11} {nb:>5}     1     2   1.50   {gflops:.4e}\n||Ax-b||_oo/(eps*N)=   {check}\n"


def hpcc_log(rows, ranks, triad=5.0, latency=1.5, success=1):
    summary = {
        "Success": success,
        "CommWorldProcs": ranks,
        "StarSTREAM_Triad": triad,
        "AvgPingPongLatency_usec": latency if ranks > 1 else -1,
        "AvgPingPongBandwidth_GBytes": 11 if ranks > 1 else -1,
    }
    lines = "".join(f"{key}={value}\n" for key, value in summary.items())
    began = f"HPC Challenge Benchmark\n{rows}Begin of Summary section.\n"
    return f"{began}{lines}End of Summary section.\n"


def lammps_log(seconds, ranks, energy=-4.62, steps=5000, atoms=864000):
    return (
        f"LAMMPS (4 Feb 2025)\n   Step Temp TotEng\n 0 1.44 -4.61\nWARNING: one two\n {steps} 0.7 {energy}\n"
        f"Loop time of {seconds} on {ranks} procs for {steps} steps with {atoms} atoms\n"
        "Total wall time: 0:00:09\n"
    )


def namd_log(speeds=("0.5 days/ns",), atoms=92224):
    timings = "".join(f"Info: Benchmark time: 8 CPUs 0.04 s/step {each} 200 MB memory\n" for each in speeds)
    end = "ETITLE: TS TOTAL\nENERGY: 500 -222000.5\nWallClock: 9\n"
    return f"Info: NAMD 3.0\nInfo: {atoms} ATOMS\n{timings}{end}"


def outcome(job, texts, is_emulated=False, trouble=""):
    """A text for each trial. None is one that failed."""
    output = f"@motley nodes {fold(job.place.nodes[: job.nodes])}\n@motley kind {job.pool.node_type}\n"
    output += f"@motley cpu\n{XEON}" + "@motley emulated\n" * is_emulated
    for index, text in enumerate(texts):
        output += (
            f"@motley trial {index}\n{text or 'it broke'}\n@motley ended {int(text is None)} 10.0 12.5\n"
        )
    return Outcome(trouble, output)


class Queue:
    def __init__(self):
        self.jobs, self.out, self.answer = [], {}, None
        # By partition: the refusals of the closed ones, and the node counts of those that limit them.
        self.closed, self.counts = {}, {}

    def opened(self, site, *_):
        ways = {name: Submitter("alice") for name in site.partitions if name not in self.closed}
        self.entry = Entry("alice", ways, self.closed)
        return self

    def node_counts(self, partition):
        return self.counts.get(partition, range(2**32))

    def require_folder(self):
        pass

    def as_user(self, *words):
        return "".join(f"@ {module}\n" for module in words[4:])

    def nodes_out(self):
        return lambda name: self.out.get(name, "")

    def run(self, jobs):
        self.jobs += jobs
        return [self.answer(job) for job in jobs]
