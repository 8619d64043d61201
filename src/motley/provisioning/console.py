"""A machine's serial console, through its BMC's IPMI Serial over LAN."""

import os
import shutil
import subprocess

from motley.derive.provisioning import bmc_address
from motley.engine.evaluate import Evaluator
from motley.model.errors import BadInput, Failure
from motley.model.site import Host, Site
from motley.provisioning.power import bmc_passwords
from motley.runs import Say, require_real

IPMI_PORT = 623
# ssh, on the way to `bmc.via`, would take ipmitool's own ~.
ESCAPE = "&"
MISSING = "ipmitool is missing on {}; install that package"
# The terminal needs standard input, so the password goes ahead, into a file that only root can read.
LEAVE_PASSWORD = (
    "command -v ipmitool >/dev/null && file=$(mktemp /run/motley-console.XXXXXX) "
    '&& cat >"$file" && echo "$file"; true'
)
TAKE_PASSWORD = 'IPMITOOL_PASSWORD=$(cat "$0"); rm -f "$0"; export IPMITOOL_PASSWORD; '
# A BMC has one session, and keeps that of a client that has died.
SESSION = '[ -z "$1" ] || { shift; "$@" sol deactivate; set -- "" "$@"; }; shift; exec "$@" sol activate'


def open_console(site: Site, host: Host, takes_over: bool, say: Say) -> None:
    require_real(site)
    if not (address := bmc_address(site, host)):
        raise BadInput(
            f"{host.name} has no BMC; give `bmc.network` or `bmc.address`, or run `provision --csv`"
        )
    bmc, password = host.profile.settings.bmc, bmc_passwords(site, [host])[host.name]
    port = bmc.port if bmc.protocol == "ipmi" and bmc.port else IPMI_PORT
    words = ["take over" * takes_over, "ipmitool", "-I", "lanplus", "-H", address, "-p", str(port)]
    words += ["-U", bmc.user, "-E", "-e", ESCAPE, *(["-C", str(bmc.cipher)] if bmc.cipher else [])]
    if bmc.via:
        via = Evaluator(site).connect(bmc.via)
        if via.carrier:
            raise BadInput(f"`console` needs plain SSH to {bmc.via}, with no password for it or for sudo")
        if not (file := via.run("sh", "-c", LEAVE_PASSWORD, stdin=password).strip()):
            raise Failure(MISSING.format(bmc.via))
        command, variables = via.interactive("sh", "-c", TAKE_PASSWORD + SESSION, file, *words), None
    elif shutil.which("ipmitool"):
        command, variables = ["sh", "-c", SESSION, "sh", *words], os.environ | {"IPMITOOL_PASSWORD": password}
    else:
        raise Failure(MISSING.format("this machine"))
    say(f"The console of {host.name}. To leave it, type Enter, {ESCAPE} and a full stop.")
    if subprocess.call(command, env=variables):
        hint = "if another session has it, give --force; else check that the BMC has IPMI over LAN and SOL on"
        raise Failure(f"the console of {host.name} has failed; {hint}")
