"""Changes login1 for a while, in less time than `apply` takes."""

import json
from contextlib import contextmanager

from in_lab import attempt, on, run
from motley.lab.places import container
from motley.waiting import wait_until
from portal import entrance

UNITS = ("motley-gate", "motley-portal")
SETTINGS, PAM = "/etc/motley/portal.json", "/etc/pam.d/motley-portal"


def restart_portal():
    on("login1", f"systemctl restart {' '.join(UNITS)}")
    wait_until(lambda: attempt("login1", f"test -S /run/{UNITS[0]}/socket").returncode == 0, "the gate")


def install(packages):
    apt = "DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 apt-get -qq install --no-install-recommends"
    on("login1", f"dpkg -s {packages} >/dev/null 2>&1 || {apt} {packages}")


def write(path, text):
    script = f"cat >{path}.new && mv {path}.new {path}"
    assert run("podman", "exec", "-i", container("login1"), "sh", "-c", script, stdin=text).returncode == 0


@contextmanager
def own_user(name, uid):
    on("login1", f"useradd --uid {uid} --shell /bin/bash --home-dir /var/tmp/{name} --create-home {name}")
    try:
        on("login1", f"chpasswd <<<'{name}:{entrance().password}'")
        yield
    finally:
        on("login1", f"userdel --force --remove {name}")


@contextmanager
def _edited(path, edit):
    original = on("login1", f"cat {path}") + "\n"
    write(path, edit(original))
    try:
        yield
    finally:
        write(path, original)


def pam_lines(before=(), after=()):
    return _edited(PAM, lambda text: "\n".join([*before, text, *after, ""]))


def settings(**sign_in):
    return _edited(SETTINGS, lambda text: json.dumps(json.loads(text) | {"sign_in": sign_in}))
