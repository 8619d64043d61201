"""The real munged makes credentials, and another munged judges them."""


def decoded_with(host, key, credential):
    """By a second daemon, as another host of the cluster would."""
    folder = host.check_output("mktemp -d")
    files = " ".join(f"--{name}-file={folder}/{name}" for name in ("key", "log", "pid", "seed"))
    host.check_output(f"printf %s %s >{folder}/key", "%s", key)
    host.check_output(f"munged --force --socket={folder}/socket {files}")
    return host.run(f"echo %s | unmunge --socket={folder}/socket", credential)


def test_users_credential_is_valid_only_where_the_key_is_the_same(host, alice, playbook_dir):
    key, credential = (playbook_dir / "secrets/munge_key").read_text().strip(), alice("munge -n").stdout
    assert "alice (2001)" in decoded_with(host, key, credential).stdout
    assert "Invalid credential" in decoded_with(host, key[::-1], credential).stderr


def test_user_cannot_read_the_key(alice):
    assert "Permission denied" in alice("cat /etc/munge/munge.key").stderr
