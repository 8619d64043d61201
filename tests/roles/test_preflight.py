"""The example passes on a fresh host. It stops on one that differs, and says why."""


def test_nothing_was_changed(host):
    assert not host.user("alice").exists
    assert not host.file("/var/lib/motley").exists


def test_every_difference_is_reported(host, rerun):
    host.check_output("useradd --uid 2001 bob")
    output = rerun(fails=True, preflight_os="rocky9")
    assert "it runs debian13, and the site says rocky9" in output
    assert "belongs to bob" in output
