"""Which settings to try, in which order, and whether one is better than the default."""

import math
import random
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from motley.model.keys.benchmarks import THREADS, Benchmark

Settings = Mapping[str, str]
# Student's t for 99%, one-sided, by degrees of freedom. Between two, the larger is taken.
STUDENT = {2: 6.965, 3: 4.541, 4: 3.747, 5: 3.365, 6: 3.143, 7: 2.998, 9: 2.821, 14: 2.624, 29: 2.462}
# Steady runs can prove a gain that is not worth a setting.
LEAST_NOISE = 0.02
THREAD_VARIABLES = ("OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS")


@dataclass(frozen=True)
class Gain:
    """As shares of the default's speed."""

    gain: float
    noise: float

    @property
    def is_proved(self) -> bool:
        return self.gain > self.noise


def candidates(benchmark: Benchmark, cpus: int) -> list[Settings]:
    """One change at a time. A share of the CPUs that gives no new count is left out."""
    counts, found = {cpus}, list[Settings]()
    for name, values in benchmark.tries.items():
        for value in dict.fromkeys(values):
            if name != THREADS or _threads(value, cpus) not in counts:
                found.append({name: value})
            counts.add(_threads(value, cpus) if name == THREADS else cpus)
    return found


def _threads(share: str, cpus: int) -> int:
    return max(cpus // int(share.partition("/")[2]), 1)


def variables(settings: Settings, cpus: int) -> dict[str, str]:
    found = dict(settings)
    if share := found.pop(THREADS, None):
        found |= dict.fromkeys(THREAD_VARIABLES, str(_threads(share, cpus)))
    return found


def mixed_order(count: int, rounds: int) -> list[int]:
    """Each round has every candidate once, so that a node's drift falls on all alike."""
    return [index for _ in range(rounds) for index in random.sample(range(count), count)]


def gain(speeds: Sequence[float], defaults: Sequence[float]) -> Gain:
    """From each round's pair. The gain is also the ratio of the two sides' geometric means."""
    logs = [math.log(speed / default) for speed, default in zip(speeds, defaults, strict=True)]
    student = STUDENT[max(degrees for degrees in STUDENT if degrees < len(logs))]
    margin = student * statistics.stdev(logs) / math.sqrt(len(logs))
    return Gain(math.expm1(statistics.mean(logs)), max(math.expm1(margin), LEAST_NOISE))


def finalists(gains: Sequence[tuple[Settings, Gain]]) -> list[Settings]:
    """The best change, and all the proved ones together."""
    ranked = sorted(gains, key=lambda each: each[1].gain)
    best = ranked[-1][0]
    proved = (settings for settings, each in ranked if each.is_proved)
    together = {name: value for settings in proved for name, value in settings.items()}
    return [best, together] if len(together) > 1 else [best]


def in_words(settings: Settings) -> str:
    return " ".join(f"{name}={value}" for name, value in settings.items())
