"""conda-forge's Apptainer builds an image, and an ordinary user runs it."""

BUILD = """set -e
mkdir -p /tmp/tree/bin /tmp/tree/scratch /images/tool /scratch
for name in sh cat; do cp /usr/bin/busybox /tmp/tree/bin/$name; done
echo from-the-image >/tmp/tree/mark; echo from-the-host >/scratch/mark
apptainer build /images/tool/$(uname -m).sif /tmp/tree
"""


def test_user_runs_the_image_for_this_architecture_and_sees_the_bound_folder(host, install, alice):
    install("busybox-static")
    host.check_output(BUILD)
    result = alice("motley-run /images/tool cat /mark /scratch/mark")
    assert result.stdout == "from-the-image\nfrom-the-host\n", result.stderr


def test_image_for_another_architecture_is_named(host, alice):
    host.check_output("mkdir -p /images/other && touch /images/other/riscv64.sif")
    result = alice("motley-run /images/other true")
    assert result.rc == 127
    assert "built only for: riscv64" in result.stderr
