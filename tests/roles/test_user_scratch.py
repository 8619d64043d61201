"""Logins through the real sshd. The lab's tests add jobs, the portal and a directory."""

SSH = "ssh -o StrictHostKeyChecking=no localhost"


def test_first_login_makes_a_private_folder_and_names_it(host, alice):
    assert alice('stat -c "%n %U %a" $SCRATCH').stdout == "/scratch/alice alice 700\n"
    assert host.file("/scratch").mode == 0o755


def test_command_over_ssh_finds_the_folder(host, alice):
    alice("ssh-keygen -qt ed25519 -N '' -f ~/.ssh/id_ed25519; cp .ssh/id_ed25519.pub .ssh/authorized_keys")
    assert alice(f"{SSH} true").succeeded
    host.check_output("rmdir /scratch/alice")
    assert host.check_output(f"runuser -u alice -- {SSH} stat -c %U /scratch/alice") == "alice"


def test_csh_names_the_folder(install, alice):
    install("tcsh")
    assert alice("echo 'echo $SCRATCH' | env -u SCRATCH tcsh -l").stdout.split()[-1] == "/scratch/alice"


def test_listed_users_have_their_folders_at_once(host, rerun):
    host.check_output("useradd --shell /bin/bash bob")
    rerun(user_scratch_users=["bob"])
    assert host.check_output("stat -c '%U %a' /scratch/bob") == "bob 700"


def test_exported_folder_is_open_only_while_it_is_asked_for(host, rerun):
    host.check_output("mkdir -m 750 /srv/fast")
    rerun(user_scratch_export="/srv/fast", user_scratch_opens=True)
    assert host.check_output("stat -c %a /srv/fast") == "1777"
    rerun()
    assert host.check_output("stat -c %a /srv/fast") == "750"
