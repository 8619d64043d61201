import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from motley.model import systems, units
from motley.model.errors import BadValue


@pytest.mark.parametrize(
    "text", ["192G", "192 GB", "192GiB", "192g", "192 gib", "192Gi", "196608M", "192\xa0GB"]
)
def test_sizes(text):
    assert units.parse_size(text) == 196_608


def test_fractional_size():
    assert units.parse_size("1.5T") == 1_572_864


@pytest.mark.parametrize("text", ["192", "1,5T", "1.024G", "G", "-1G", "0G", "192 Gbit", "1e3G"])
def test_unclear_sizes_are_refused(text):
    with pytest.raises(BadValue):
        units.parse_size(text)


@pytest.mark.parametrize(
    ("text", "slurm"),
    [
        ("7d", "7-00:00:00"),
        ("7-00:00:00", "7-00:00:00"),
        ("7 Days", "7-00:00:00"),
        ("4h", "04:00:00"),
        ("1.5h", "01:30:00"),
        ("1d 12h", "1-12:00:00"),
        ("2-12", "2-12:00:00"),
        ("2-12:30", "2-12:30:00"),
        ("12:00:00", "12:00:00"),
        ("48:00:00", "2-00:00:00"),
        ("90", "01:30:00"),
        ("INFINITE", "UNLIMITED"),
    ],
)
def test_times(text, slurm):
    assert units.format_duration(units.parse_duration(text)) == slurm


@pytest.mark.parametrize("text", ["12:00", "0", "1 month", "4h!", "12:61:00", "h", ""])
def test_unclear_times_are_refused(text):
    with pytest.raises(BadValue):
        units.parse_duration(text)


@given(st.integers(1, 10**9) | st.just(math.inf))
def test_a_formatted_time_reads_back(seconds):
    assert units.parse_duration(units.format_duration(seconds)) == seconds


def test_names_of_architectures_and_systems():
    assert [units.parse_arch(name) for name in ("arm64", "AMD64", "x86-64")] == [
        "aarch64",
        "x86_64",
        "x86_64",
    ]
    assert [systems.parse_system(name) for name in ("Debian 13", "bookworm")] == ["debian13", "debian12"]
    assert str(units.parse_slurm_version("24.05.4")) == "24.05"
