import pytest
from hypothesis import given
from hypothesis import strategies as st

from motley.model.errors import BadValue
from motley.model.hostlist import Hostlist, TooManyHosts, fold, fold_in_order

NAMES = st.lists(st.from_regex(r"(c|r1n|gpu-)[0-9]{0,3}(-ib)?", fullmatch=True), unique=True)


def test_expands_in_the_order_written():
    assert list(Hostlist.parse("oss[3,1], mds[09-10] r[1-2]n1,")) == [
        "oss3",
        "oss1",
        "mds09",
        "mds10",
        "r1n1",
        "r2n1",
    ]


def test_folding_keeps_zero_padding():
    assert fold(["c01", "c09", "c10", "c007", "c010", "c3"]) == "c[3,01,09-10,007,010]"


@given(NAMES)
def test_folded_names_expand_to_themselves(names):
    assert sorted(Hostlist.parse(fold(names))) == sorted(names)
    assert list(Hostlist.parse(fold_in_order(names))) == names
    assert len(Hostlist.parse(fold(names))) == len(names)


@pytest.mark.parametrize(
    "text", ["n[1-", "n1]", "n[3-1]", "n[1:3]", "n[01-3]", "n[]", "@group", "n1!n2", "n[a-c]"]
)
def test_bad_hostlists(text):
    with pytest.raises(BadValue):
        Hostlist.parse(text)


@pytest.mark.parametrize("text", ["n[1-100001]", "n[1-999999999999999]", "a[1-9999]b[1-9999]c[1-9999]"])
def test_huge_hostlists_are_refused_unexpanded(text):
    with pytest.raises(TooManyHosts):
        Hostlist.parse(text)
