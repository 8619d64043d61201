"""The forms of Slurm's limits that the lab's release does not print."""

import pytest

from motley_portal.slurm.accounts import Accounts, bounds
from motley_portal.slurm.limits import read_records
from motley_portal.web.bounds import described


@pytest.mark.parametrize("owner", ["root(0)={", "0={", "root(0) ", "0 "])
def test_use_of_a_qos_is_found_by_name_or_uid(owner):
    text = (
        "QOS=low(2) GrpJobs=N(3) Account Limits= root={MaxJobsPA=9(3) MaxTRESPA=cpu=N(7)} "
        f"User Limits= bob(2002)={{MaxJobsPU=4(1) MaxTRESPU=cpu=8(5)}} "
        f"{owner}MaxJobsPU=4(2) MaxTRESPU=cpu=8(2)}}"
    )
    limits = bounds({"MaxJobsPU": "4", "MaxTRESPU": "cpu=8", "MaxJobsPA": "9"})
    accounts = Accounts(read_records(text))
    assert [each.used for each in accounts.qos_use("low", limits, user="root")] == [2, 2]
    assert [each.used for each in accounts.qos_use("low", limits, account="root")] == [3]
    assert [each.used for each in accounts.qos_use("low", limits, account="new")] == [0]


@pytest.mark.parametrize(
    ("key", "text", "said"),
    [
        ("MaxWallPJ", "2-00:30:00", ("time of a job", "48 h 30 min")),
        ("GrpTRES", "cpu=N(4),mem=1.50T", ("memory in all", "1.5 TiB")),
        ("MaxTRESPU", "cpu=2K", ("cores of each user", "2,048")),
        ("MaxTRESPN", "gres/gpu:a100=0", ("a100 GPUs on a node", "0")),
        ("GrpSubmitJobs", "50(7)", ("running and waiting jobs in all", "7 of 50")),
        ("MinTRESPJ", "license/ansys=1", ("least ansys licences of a job", "1")),
    ],
)
def test_limit_in_words(key, text, said):
    assert [*map(described, bounds({key: text, "MinPrioThresh": "5"}))] == [said]
