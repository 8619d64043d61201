"""The real sssd finds a user in a real slapd, over TLS."""


def test_host_knows_the_directorys_user_and_group(host):
    assert host.check_output("id alice").startswith("uid=30001(alice) gid=30100(physics)")
    assert not host.file("/etc/passwd").contains("alice")


def test_pam_takes_only_the_directorys_password(host):
    become_alice = "echo %s | runuser -u nobody -- su alice --command 'id -un'"
    assert host.run(become_alice, "right").stdout == "alice\n"
    assert "Authentication failure" in host.run(become_alice, "wrong").stderr
