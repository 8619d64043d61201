"""The real TigerVNC shows a real xterm. A variable stands in for the job."""

from motley.waiting import wait_until

CONNECT = "sleep 1 | SLURM_JOB_ID=7 motley-desktop --connect"


def test_application_gets_a_screen_that_only_its_owner_reaches(host, alice):
    ports = host.check_output("ss -Hlnt")
    alice("SLURM_JOB_ID=7 setsid motley-desktop 'xterm -e \"touch opened; sleep 60\"' >log 2>&1 &")
    wait_until(lambda: alice("test -e opened").succeeded, "xterm to open its window")
    assert alice(CONNECT).stdout.startswith("RFB 003.")
    intruder = host.run("runuser -u nobody -- socat - UNIX-CONNECT:/tmp/motley-desktop-2001-7/screen")
    assert "Permission denied" in intruder.stderr
    assert host.check_output("ss -Hlnt") == ports
