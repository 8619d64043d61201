# Managed by Motley. Changes made here are lost.
"""server.py jupyterlab|notebook starts Jupyter in a job of the portal."""

import json
import os
import platform
import signal
import sys
import threading
import time
from pathlib import Path

from jupyter_server.serverapp import ServerApp
from jupyter_server.services.kernels.kernelmanager import ServerKernelManager

FOLDER = Path(os.environ["MOTLEY_APP_FOLDER"])
OWN = FOLDER / "jupyter"
IPYKERNEL = ["-m", "ipykernel_launcher", "-f", "{connection_file}"]


def add_kernel(name: str, title: str, python: str) -> None:
    (folder := OWN / "kernels" / name).mkdir(parents=True, exist_ok=True)
    spec = {"argv": [python, *IPYKERNEL], "display_name": title, "language": "python"}
    (folder / "kernel.json").write_text(json.dumps(spec))


def add_kernels() -> None:
    """Most notebooks ask for the kernel python3, so that is the module that the user chose."""
    add_kernel("python3", "Python 3 (no packages)", sys.executable)
    loaded = os.environ.get("LOADEDMODULES", "").split(":")
    for module, kernel in json.loads(os.environ.get("MOTLEY_APP_KERNELS", "{}")).items():
        if platform.machine() in kernel["architectures"]:
            add_kernel(module.replace("/", "-").replace("+", "-"), module, kernel["python"])
            if module in loaded:
                add_kernel("python3", f"Python 3 ({module})", kernel["python"])


class Kernels(ServerKernelManager):  # type: ignore[misc]
    def format_kernel_cmd(self, extra_arguments: "list[str] | None" = None) -> list[str]:
        words = super().format_kernel_cmd(extra_arguments)
        for at in range(len(words)):
            if words[at : at + 2] in (["-m", "ipykernel_launcher"], ["-m", "ipykernel"]):
                words[at : at + 2] = [str(OWN / "kernel.py")]
        # A user's own kernel needs the node's libraries.
        return words if words[0] == sys.executable else ["motley-host", *words]


def watch(ends_with_shell: bool) -> None:
    had_shell = False
    while True:
        time.sleep(0.5)
        if not (ServerApp.initialized() and hasattr(server := ServerApp.instance(), "web_app")):
            continue
        kernels = list(server.kernel_manager._kernels.values())
        # A cell may wait for hours without using the CPU.
        if any(kernel.execution_state == "busy" for kernel in kernels):
            (FOLDER / "active").touch()
        has_shell = bool(getattr(server.web_app.settings.get("terminal_manager"), "terminals", None))
        if ends_with_shell and had_shell and not (has_shell or kernels):
            os.kill(os.getpid(), signal.SIGTERM)
            return
        had_shell |= has_shell


# As options, which win over the user's own configuration, and which `ps` does not show.
SETTINGS = {
    "ServerApp.sock": os.environ["MOTLEY_APP_SOCKET"],
    # Jupyter refuses a socket beside any port but its default.
    "ServerApp.port": 8888,
    "ServerApp.sock_mode": "0600",
    "ServerApp.base_url": os.environ["MOTLEY_APP_PATH"],
    "ServerApp.open_browser": False,
    "ServerApp.terminado_settings": {"shell_command": ["motley-terminal"]},
    # The portal has checked who it is, and only the user can reach the socket.
    "ServerApp.allow_remote_access": True,
    "ServerApp.certfile": "",
    "ServerApp.keyfile": "",
    "ServerApp.password": "",
    "IdentityProvider.token": "",
    "PasswordIdentityProvider.hashed_password": "",
    "KernelManager.transport": "ipc",
    "MultiKernelManager.kernel_manager_class": "__main__.Kernels",
    # The image is read-only, and nodes may have no way to the internet.
    "LabApp.extension_manager": "readonly",
}
DISABLED = {
    # Else each user is asked whether to fetch Jupyter's news.
    "@jupyterlab/apputils-extension:announcements": True,
    # A kernel behind a wrapper script does not start through kernel.py, and would open the debugger's port.
    "@jupyterlab/debugger-extension": True,
}

if sys.argv[1] == "jupyterlab":
    from jupyterlab.labapp import main
else:
    from notebook.app import main

add_kernels()
os.environ["JUPYTER_RUNTIME_DIR"] = str(FOLDER)
for variable in ("JUPYTER_PATH", "JUPYTER_CONFIG_PATH"):
    os.environ[variable] = ":".join(filter(None, [str(OWN), os.environ.get(variable)]))
(OWN / "labconfig").mkdir()
(OWN / "labconfig/page_config.json").write_text(json.dumps({"disabledExtensions": DISABLED}))
threading.Thread(target=watch, args=[sys.argv[1] == "notebook"], daemon=True).start()
sys.argv[1:] = [f"--{name}={value}" for name, value in SETTINGS.items()]
main()
