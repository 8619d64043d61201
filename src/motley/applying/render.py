"""Writes the files that `apply` would, without any host."""

import multiprocessing
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from motley.applying.cluster_files import CLUSTER_FILES, cluster_files
from motley.applying.probe import rendering_evaluator
from motley.engine.evaluate import Evaluator, explained
from motley.model.errors import BadInput
from motley.model.site import Host, Site
from motley.provisioning.install_files import rendered_files
from motley.runs import Say

# Marks a folder whose host folders `render` may replace. It lists the cluster's files that are there.
MARKER = ".motley-render"
FEWEST_FOR_WORKERS = 16
PROGRESS_EVERY = 50

# Workers inherit it by fork: it cannot be pickled.
_evaluator: Evaluator


@dataclass
class Rendered:
    files: list[str] = field(default_factory=list)
    secrets_left_out: list[str] = field(default_factory=list)
    # Under the host's folder, and no file of the host.
    for_install: list[str] = field(default_factory=list)


def render(site: Site, hosts: list[Host], out: Path, say: Say) -> tuple[dict[str, Rendered], list[str]]:
    """Each host's folder is replaced whole, once all have rendered. Also returns the cluster's files."""
    is_whole = site.serving_controller in hosts
    texts, marker = cluster_files(site) if is_whole else {}, out / MARKER
    if out.exists() and not out.is_dir():
        raise BadInput(f"--out: {out} is not a folder")
    names = [host.name for host in hosts]
    ours = {*marker.read_text().split()} & {*CLUSTER_FILES} if marker.exists() else set()
    unmade = (texts.keys() - ours).union([] if marker.exists() else names)
    if taken := sorted(name for name in unmade if (out / name).exists()):
        raise BadInput(f"--out: {out / taken[0]} exists, and `render` did not make it; name another folder")
    rendered = {}
    # Beside its place, as a copy from another file system would at first be open to all.
    beside = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    with tempfile.TemporaryDirectory(dir=beside, prefix=".motley-") as draft:
        roots = [Path(draft, name) for name in names]
        for root, result in zip(roots, _render_all(site, roots), strict=True):
            rendered[root.name] = result
            if len(rendered) % PROGRESS_EVERY == 0:
                say(f"Rendered {len(rendered)} of {len(hosts)} hosts")
        out.mkdir(parents=True, exist_ok=True)
        for name in ours if is_whole else ():
            (out / name).unlink(missing_ok=True)
        marker.write_text("\n".join(texts if is_whole else ours))
        for root in roots:
            if (out / root.name).exists():
                shutil.rmtree(out / root.name)
            if root.exists():
                shutil.move(root, out / root.name)
    for name, text in texts.items():
        (out / name).write_text(text, encoding="utf-8")
    return rendered, [*texts]


def _render_all(site: Site, roots: list[Path]) -> Iterator[Rendered]:
    global _evaluator
    _evaluator = rendering_evaluator(site)
    if len(roots) < FEWEST_FOR_WORKERS:
        yield from map(_render_host, roots)
    else:
        with multiprocessing.get_context("fork").Pool() as pool:
            yield from pool.imap(_render_host, roots)


def _render_host(root: Path) -> Rendered:
    """The folder is named after the host."""
    rendered = Rendered()
    for state in _evaluator.states(root.name):
        for file in state.files:
            rendered.secrets_left_out += [file.path] * file.secret
            if file.redacted or not (file.secret or file.absent):
                # Under another name, so that no script installs it.
                target = root / (file.path.lstrip("/") + ".redacted" * file.secret)
                target.parent.mkdir(parents=True, exist_ok=True)
                with explained(f"{root.name}: {file.path}"):
                    target.write_bytes(state.redacted(file) if file.redacted else state.content(file))
                target.chmod(int(file.mode, 8) & 0o777 | 0o600)
                rendered.files += [file.path] * (not file.secret)
    for path, text in rendered_files(_evaluator.site, _evaluator.site.hosts[root.name]).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
        rendered.for_install.append(path)
    return rendered
