"""The real sshare. `./motley test --long --only university-budgets` adds jobs and mail."""

import json


def test_user_sees_their_accounts_budget(alice):
    (budget,) = json.loads(alice("budget --json").stdout)
    assert [budget[key] for key in ("account", "resource", "hours", "left")] == ["physics", "CPU", 1000, 1000]
    assert alice("budget").stdout.splitlines()[1].split()[:6] == [
        "physics",
        "CPU",
        "1,000",
        "0",
        "0",
        "1,000",
    ]


def test_unknown_account_is_an_error(alice):
    result = alice("budget fisics")
    assert (result.rc, result.stderr) == (2, "budget: there is no account fisics that you can see\n")
