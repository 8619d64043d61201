"""Which applications a user may start, and the job that runs one."""

from __future__ import annotations

import json
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from motley_portal.apps.tunnels import PROGRAM
from motley_portal.settings import settings
from motley_portal.submit.form import Form, architectures, errors
from motley_portal.submit.offer import Offer

MARK = "motley-app"


@dataclass(frozen=True)
class App:
    """An entry of `portal.apps`."""

    name: str
    title: str
    command: str
    modules: list[str]
    # Those of its modules that are in the software tree.
    built: list[str]
    page: str
    full_path: bool
    partitions: list[str]
    idle: int

    def open_partitions(self, offer: Offer) -> list[str]:
        return [name for name in self.partitions or offer.partitions if name in offer.partitions]


def on_offer(offer: Offer) -> dict[str, App]:
    apps = (App(**each) for each in settings().apps)
    return {app.name: app for app in apps if app.open_partitions(offer) and all(map(offer.module, app.built))}


def as_job(app: App, form: Form, offer: Offer) -> tuple[Form, dict[str, str]]:
    """The job's form, and its errors by field."""
    options = [f"--page={app.page}", f"--idle={app.idle}", *["--full-path"] * app.full_path]
    lines = [
        f"#SBATCH --comment={MARK} --no-requeue",
        *(f"module load {shlex.quote(name)} || exit" for name in app.modules),
        f"export MOTLEY_APP_KERNELS={shlex.quote(json.dumps(kernels(offer)))}",
        "cd",
        f"exec {PROGRAM} {shlex.join([*options, '--', app.command])}",
    ]
    allowed = app.open_partitions(offer)
    partition = form.partition or (allowed[0] if app.partitions else "")
    form = replace(form, source="\n".join(lines), nodes="1", partition=partition)
    if partition and partition not in allowed:
        return form, {"partition": f"{app.title} runs only in {', '.join(allowed)}."}
    if wrong := errors(form, offer):
        return form, wrong
    built = [module.architectures for name in app.built if (module := offer.module(name))]
    there = architectures(form, offer)
    able = [arch for arch in there if all(arch in each for each in built)]
    if there and not able:
        return form, {"arch": f"{app.title} is not built for {' or '.join(there)}."}
    return replace(form, arch=able[0]) if able != there else form, {}


def kernels(offer: Offer) -> dict[str, object]:
    """The modules that Jupyter can run as kernels."""
    found, tree = dict[str, object](), settings().software
    for name, module in offer.modules.items():
        text = Path(tree, "modules", f"{name}.lua").read_text(errors="replace")
        if command := re.search(r'(?m)^whatis\("Kernel for Jupyter: (\w+)"\)', text):
            python = f"{tree}/commands/{name}/{command[1]}"
            found[name] = {"python": python, "architectures": module.architectures}
    return found
