"""The compiler, dpkg and apt are real, and the archive is a small stand-in.

`--only compiling-slurm` compiles SchedMD's own.
"""


def test_apt_installs_what_was_compiled(host, install):
    install("slurm-smd-client")
    assert host.check_output("sinfo") == "slurm 25.05.3"


def test_archive_with_another_checksum_is_refused(rerun):
    output = rerun(fails=True, slurm_build_sha256="0" * 64)
    assert "has the SHA-256" in output
