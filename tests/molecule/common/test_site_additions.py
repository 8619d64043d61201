"""What a site brings of its own, or keeps for itself."""

import pytest

from in_lab import as_alice, attempt, held_job, job_field, motley, on, restore, run, wait_for_empty_queue
from motley.lab.places import STATE
from motley.waiting import wait_until

FILTER = """\
function slurm_job_submit(job)
  if job.name == "forbidden" then
    slurm.log_user("not on this cluster")
    return slurm.ERROR
  end
  job.comment = "seen by the site"
  return slurm.SUCCESS
end
"""


def install(host, packages):
    on(host, "apt-get -qq update")
    quietly = "SYSTEMD_OFFLINE=1 DEBIAN_FRONTEND=noninteractive"
    on(host, f"{quietly} apt-get -qq install --no-install-recommends {packages}")


@pytest.mark.long
def test_prologs_epilogs_filter_and_roles_run_beside_motleys(draft):
    for name in ("zulu", "alpha", "after"):
        # As an editor on Windows saves it.
        draft.write(f"scripts/{name}.sh", f"\ufeff#!/bin/sh\r\necho {name} >>/run/scripts-$SLURM_JOB_ID\r\n")
    draft.write("filter.lua", FILTER)
    draft.write(
        "roles/greeting/tasks/main.yml", "- copy: {dest: /run/greeting, content: '{{ motley_host.group }}'}"
    )
    draft.data["groups"]["login"]["ansible_roles"] = ["greeting"]
    draft.data["scheduler"] = {
        "prologs": ["scripts/zulu.sh", "scripts/alpha.sh"],
        "epilogs": ["scripts/after.sh"],
        "submit_filter": "filter.lua",
    }
    draft.apply("head1,login1,cpu1")
    assert on("login1", "cat /run/greeting") == "login"
    job = as_alice("srun --nodelist=cpu1 printenv SLURM_JOB_ID")
    wait_for_empty_queue()
    assert on("cpu1", f"cat /run/scripts-{job}").split() == ["zulu", "alpha", "after"]
    assert "not on this cluster" in attempt("login1", "srun --job-name=forbidden true", "alice").stderr
    with held_job() as job:
        assert (job_field(job, "Comment"), job_field(job, "Feature")) == ("seen by the site", "x86_64")
    restore("head1,cpu1")
    assert on("cpu1", "find /etc/slurm -path '*/motley-prolog.d/*' ! -name 00-usage") == ""
    as_alice("srun --job-name=forbidden true")


@pytest.mark.long
def test_declared_key_logs_in_until_it_is_removed(draft, tmp_path):
    key = tmp_path / "key"
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    draft.data["users"]["groups"] = {"physics": {"gid": 3001}}
    draft.data["users"]["local"]["bob"] |= {
        "keys": [key.with_suffix(".pub").read_text()],
        "groups": ["physics"],
    }

    def log_in():
        return run(
            "ssh", "-F", STATE / "ssh_config", "-i", key, "-o", "BatchMode=yes", "bob@login1", "id -Gn; pwd"
        )

    draft.apply("login1")
    wait_until(lambda: log_in().stdout.split() == ["bob", "physics", "/home/bob"], "bob to log in")
    restore("login1")
    assert "Permission denied" in log_in().stderr
    # The group has left the site, and its members with it.
    assert on("login1", "id -Gn bob") == "bob"


@pytest.mark.long
def test_site_keeps_its_own_names_and_time(draft):
    on("login1", "echo '# the site was here' | tee -a /etc/hosts >>/etc/chrony/chrony.conf")
    draft.data |= {"names": {"managed": False}, "time": {"managed": False}}
    assert draft.apply("login1")["login1"]["status"] == "ok"
    assert on("login1", "cat /etc/hosts /etc/chrony/chrony.conf | grep -c 'the site was here'") == "2"
    draft.data["files"] = [{"path": "/etc/chrony/chrony.conf", "content": "# all mine\n"}]
    draft.apply("login1")
    assert on("login1", "cat /etc/chrony/chrony.conf") == "# all mine"
    restore("login1")


@pytest.mark.long
def test_slurm_that_the_site_installed_is_used_where_it_is(draft):
    draft.data["scheduler"] = {
        "install": False,
        "version": str(draft.site.slurm_version),
        "prefix": "/opt/slurm",
    }
    assert "it has no /opt/slurm/bin/scontrol" in draft.apply("cpu2", status=1)["cpu2"]["message"]
    on("cpu2", "mkdir -p /opt/slurm/bin /opt/slurm/sbin && cp -L /usr/bin/scontrol /opt/slurm/bin/")
    on("cpu2", "cp -L /usr/sbin/slurmd /opt/slurm/sbin/")
    # The controller gets the same setting, and must be asked through the same path.
    on("head1", "mkdir -p /opt/slurm && ln -sfn /usr/bin /opt/slurm/bin")
    draft.apply("cpu2")
    assert (
        on("cpu2", "readlink /proc/$(systemctl show --value -p MainPID slurmd)/exe")
        == "/opt/slurm/sbin/slurmd"
    )
    assert on("cpu2", "command -v scontrol", "alice") == "/opt/slurm/bin/scontrol"
    assert as_alice("srun --nodelist=cpu2 hostname") == "cpu2"
    restore("cpu2")


def test_nfs_export_is_served_to_its_clients_only(draft):
    """The kernel's NFS cannot run in the lab, so Ganesha serves, and libnfs is the client."""
    draft.data["shares"]["data"] = {"path": "/srv/shared/data", "server": "head1", "clients": ["login"]}
    draft.write(
        "group_vars/head.yml",
        "nfs_server_daemon: ganesha\nnfs_server_ganesha_extra: 'NFSv4 { Graceless = true; }'",
    )
    draft.apply("head1")
    on("head1", "chown alice /srv/shared/data; echo hello >/srv/shared/data/file")
    url = f"'nfs://{draft.address('head1')}/srv/shared/data/file?version=4'"
    for host in ("login1", "cpu1"):
        install(host, "libnfs-utils")
    wait_until(lambda: attempt("login1", f"nfs-cat {url}").stdout == "hello\n", "NFS to serve", 150)
    assert attempt("cpu1", f"nfs-cat {url}").returncode != 0
    assert draft.apply("head1")["head1"]["changes"] == []
    on("head1", "systemctl disable --now nfs-ganesha")


@pytest.mark.long
def test_kernel_exports_and_nfs_mount_units_pass_their_own_parsers(draft):
    draft.data["shares"]["data"] = {"path": "/srv/shared/my-data", "server": "head1", "clients": ["cpu"]}
    out = STATE / "shared/rendered"
    assert motley("render", "--site", draft.save(), "--hosts", "head1,cpu1", "--out", out).returncode == 0
    on("cpu1", "systemd-analyze verify /srv/shared/rendered/cpu1/etc/systemd/system/srv-*.mount")
    install("head1", "nfs-kernel-server")
    on(
        "head1",
        "mkdir -p /srv/shared/my-data; cp -r /srv/shared/rendered/head1/etc/exports.d /etc/",
    )
    listed = on("head1", "exportfs -r; exportfs -s").splitlines()
    assert [line.split()[1].split("(")[0] for line in listed] == [
        draft.address("cpu1"),
        draft.address("cpu2"),
    ]
    assert all(",rw," in line and ",root_squash," in line for line in listed)
