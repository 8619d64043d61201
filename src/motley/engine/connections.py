"""Works out how to connect to a host. Ansible's configuration API gives each option, by its own rules."""

import functools
import getpass
import json
import shlex
import sys
from collections.abc import Callable, Mapping
from typing import Any

from ansible.constants import config
from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import get_file_vault_secret
from ansible.plugins.loader import become_loader, connection_loader
from ansible.template import Templar

from motley.engine.fence import is_rehearsal
from motley.engine.playbook import CONNECT_SECONDS
from motley.model.errors import BadInput
from motley.model.site import Site
from motley.transport.connection import Connection
from motley.transport.ssh import ssh_command

# Gives the value of one of a host's variables, or None.
Variable = Callable[[str], Any]
SSH, SUDO = "ansible.builtin.ssh", "ansible.builtin.sudo"
PYTHON = "ansible_python_interpreter"
CARRIER = (sys.executable, "-Pm", "motley.engine.carrier")
# Ansible hands `ansible_private_key` to ssh through an agent.
WITH_AGENT = ("ssh-agent", "sh", "-c", 'ANSIBLE_SSH_AGENT=$SSH_AUTH_SOCK exec "$@"', "-")
# With any other flag, such as -i, a shell may rewrite the command's arguments.
PLAIN_SUDO_FLAGS = {"-E", "-H", "-S", "-n"}
# In place of Ansible's defaults, which add compression and wait 10 s.
DEFAULTS = {"ssh_args": "-o ControlMaster=auto -o ControlPersist=60s", "timeout": CONNECT_SECONDS}
# No open connection to a real host may serve a lab host of the same address.
REHEARSAL_DEFAULTS = DEFAULTS | {"control_path_dir": "~/.ansible/cp/lab"}


class Connector:
    def __init__(self, site: Site, keywords: Mapping[str, Any] | None = None) -> None:
        """`keywords` are those of the task that calls, with the passwords that ansible-playbook was given."""
        self._is_rehearsal, self._keywords = is_rehearsal(site.folder), keywords
        self._known: dict[tuple[str, ...], Any] = {}

    def connect(self, name: str, templar: Templar) -> Connection:
        """The templar has the host's variables."""
        variables = templar.available_variables

        def variable(key: str) -> Any:
            # In a list, from which `omit` drops out.
            return next(iter(templar.template([variables[key]])), None) if key in variables else None

        if (wanted := variable("ansible_connection")) == "motley.hpc.refuse":
            raise BadInput("this site is an example (`example: true`), and is never connected to")
        wanted = SSH if self._is_rehearsal else wanted or self._given["connection"]
        plugin, options = self._options("connection", wanted, variable)
        method, become = self._become(variable, plugin, options)
        python = config.get_config_value("INTERPRETER_PYTHON", variables={PYTHON: variable(PYTHON)})
        python = ("python3",) if python.startswith("auto") else tuple(shlex.split(python))
        try:
            ssh, sudo = ssh_command(options) if plugin == SSH else (), _sudo_command(method, become, options)
        except (ValueError, KeyError) as error:
            raise AnsibleError(f"the arguments for ssh or sudo cannot be read: {error}") from None
        if ssh and sudo is not None and not options["password"] and not options["private_key"]:
            return Connection(name, ssh, sudo, python)
        settings = {"plugin": plugin, "options": options, "method": method, "become": become}
        settings["address"] = variable("ansible_host") or name
        carrier = (*(WITH_AGENT if options.get("private_key") else ()), *CARRIER)
        return Connection(name, ssh, (), python, carrier, json.dumps(settings))

    @functools.cached_property
    def _given(self) -> Mapping[str, Any]:
        """Outside a playbook, what ansible-playbook would take from its configuration."""
        return self._keywords or {
            "connection": config.get_config_value("DEFAULT_TRANSPORT"),
            "become_method": config.get_config_value("DEFAULT_BECOME_METHOD"),
            "password": _password_in(config.get_config_value("CONNECTION_PASSWORD_FILE")),
            "become_pass": _password_in(config.get_config_value("BECOME_PASSWORD_FILE")),
        }

    def _become(self, variable: Variable, plugin: str, options: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        """No method if the login needs none. The site's plays all have `become: true`."""
        if self._is_rehearsal or not boolean(True if (on := variable("ansible_become")) is None else on):
            return "", {}
        wanted = variable("ansible_become_method") or self._given["become_method"]
        method, become = self._options("become", wanted, variable)
        user = getpass.getuser() if plugin == "ansible.builtin.local" else options.get("remote_user")
        is_same = user and user == become.get("become_user")
        if is_same and not config.get_config_value("BECOME_ALLOW_SAME_USER"):
            return "", {}
        return method, become

    def _options(self, kind: str, wanted: str, variable: Variable) -> tuple[str, dict[str, Any]]:
        """The plugin's full name and its options. Each is worked out once for hosts that agree on it."""
        full_name, name = _plugin(kind, wanted)
        options = {}
        for option, definition in config.get_configuration_definitions(kind, name).items():
            keys = (each["name"] for each in definition.get("vars") or ())
            own = {key: value for key in keys if (value := variable(key)) is not None}
            if (key := (kind, name, option, repr(own))) not in self._known:
                given = {} if self._is_rehearsal else self._given
                value, origin = config.get_config_value_and_origin(option, None, kind, name, given, own)
                if self._is_rehearsal and not own:
                    # The admin's ansible.cfg or environment could lead to a real host.
                    value = REHEARSAL_DEFAULTS.get(option, definition.get("default"))
                elif origin == "default" and full_name == SSH:
                    value = DEFAULTS.get(option, value)
                self._known[key] = value
            options[option] = self._known[key]
        return full_name, options


@functools.cache
def _plugin(kind: str, wanted: str) -> tuple[str, str]:
    """Its full name, and the name under which its options are defined."""
    loader = connection_loader if kind == "connection" else become_loader
    plugin, found = loader.get_with_context(wanted, class_only=True)
    if not plugin:
        raise AnsibleError(f"the {kind} plugin '{wanted}' was not found")
    return found.resolved_fqcn, found.plugin_resolved_name


def _sudo_command(method: str, become: dict[str, Any], options: dict[str, Any]) -> tuple[str, ...] | None:
    """None where becoming root takes a password, a terminal or another program."""
    if not method:
        return ()
    flags = shlex.split(become.get("become_flags") or "")
    is_plain = method == SUDO and options.get("pipelining") and PLAIN_SUDO_FLAGS.issuperset(flags)
    if not is_plain or become["become_pass"] or become["sudo_chdir"]:
        return None
    return (*shlex.split(become["become_exe"]), *dict.fromkeys([*flags, "-n"]), "-u", become["become_user"])


def _password_in(file: str | None) -> str | None:
    """As for the vault, it may be a program that prints the password."""
    if not file:
        return None
    (secret := get_file_vault_secret(file, loader=DataLoader())).load()
    return str(secret.bytes.decode())
