"""Makes an image, checks it, and publishes it."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import time
import zipfile
from pathlib import Path
from typing import Any

from .bootstrap import bootstrap
from .running import PATH, BuildError, as_owner, execute, package_proxy, report, require_output
from .tree import Tree, replacing
from .versions import LISTING, installed, require_version

# An image whose check failed waits here, so that a corrected check needs no new build.
UNCHECKED = Path("/var/cache/motley/images")
# In a SIF's header.
ARCH_CODES = {b"02": "x86_64", b"04": "aarch64"}


def publish_image(tree: Tree, request: dict[str, Any]) -> dict[str, Any]:
    folder, arch = tree.path / "images" / request["module"], request["arch"]
    if request["reuse"]:
        image = tree.path / request["reuse"]
        _check(image, request)
    else:
        waiting = _made(request)
        _check(waiting, request)
        report(step="publishing")
        # Under a new name: over NFS, a job dies when the file that it has open is replaced.
        image = folder / "builds" / f"{arch}-{time.time_ns()}.sif"
        with (
            waiting.open("rb") as source,
            tree.owned(),
            replacing(image) as draft,
            draft.open("wb") as target,
        ):
            shutil.copyfileobj(source, target, 2**22)
            target.flush()
            os.fsync(target.fileno())
        waiting.unlink()
    with tree.owned(), replacing(folder / f"{arch}.sif") as link:
        link.symlink_to(image.relative_to(folder))
        size = image.stat().st_size
    return tree.record(request, image, size)


def _made(request: dict[str, Any]) -> Path:
    kept: Path = UNCHECKED / request["module"] / request["arch"] / f"{request['inputs']}.sif"
    if kept.exists() and not request["is_forced"]:
        return kept
    shutil.rmtree(kept.parent, ignore_errors=True)
    kept.parent.mkdir(parents=True)
    image = Path("image.sif").absolute()
    if not image.exists():
        _build(request, image)
    with image.open("rb") as stream:
        header = stream.read(48)
    found = ARCH_CODES.get(header[45:47], "another architecture") if b"SIF_MAGIC" in header else "no SIF"
    if found != request["arch"]:
        raise BuildError(
            f"what is to be the {request['arch']} image is {'' if found == 'no SIF' else 'for '}{found}"
        )
    image.chmod(0o644)
    with replacing(kept) as draft:
        shutil.move(str(image), draft)
    return kept


def _build(request: dict[str, Any], image: Path) -> None:
    recipe, source = request["recipe"], Path("image.def").absolute()
    if "packages" in recipe:
        report(step="installing packages")
        debs = bootstrap(recipe, request["mirror"], source := Path("root").absolute())
        pinned = (re.split("=+", pin) for key in ("locked", "conda") for pin in recipe.get(key, ()))
        require_version(request, debs | {name: version for name, version, *_ in pinned})
        _add_wheels(source, recipe)
        if "conda" in recipe:
            os.renames("conda", source / "opt/conda")
        # It keeps pip from harming the system's packages, which are read-only here.
        (source / f"usr/lib/python{recipe['python']}/EXTERNALLY-MANAGED").unlink(missing_ok=True)
        _add_archive(source / "opt" / request["name"])
    report(step="packing" if "packages" in recipe else "running its definition")
    Path("context").mkdir(exist_ok=True)
    # Not as a flag, which Apptainer before 1.4 would refuse.
    compression = {"APPTAINER_MKSQUASHFS_ARGS": "-comp zstd -Xcompression-level 3"}
    variables = {"APPTAINER_TMPDIR": os.getcwd(), **compression, **package_proxy()}
    # For a definition, Apptainer wants every capability. In a container, only a new user has them.
    namespace = [] if "packages" in recipe or _has_every_capability() else ["unshare", "--map-root-user"]
    build = ("apptainer", "--quiet", "--nocolor", "build", image, source)
    execute("env", "--chdir=context", *namespace, *build, **variables)


def _has_every_capability() -> bool:
    last = int(Path("/proc/sys/kernel/cap_last_cap").read_text())
    return f"CapBnd:\t{2 ** (last + 1) - 1:016x}" in Path("/proc/self/status").read_text()


def _add_wheels(root: Path, recipe: dict[str, Any]) -> None:
    if not Path("wheels").exists():
        return
    python = recipe["python"]
    (root / "usr/local/bin").mkdir(parents=True, exist_ok=True)
    for script in Path("wheels/bin").glob("*"):
        # Its first lines name the Python of the admin's machine.
        text = re.sub(
            rb"\A#!(.*python.*|/bin/sh\n'''exec.*\n' ''')", b"#!/usr/bin/python3", script.read_bytes()
        )
        (target := root / "usr/local/bin" / script.name).write_bytes(text)
        target.chmod(0o755)
    packages = root / f"usr/local/lib/python{python}/dist-packages"
    shutil.rmtree(packages, ignore_errors=True)
    packages.parent.mkdir(parents=True, exist_ok=True)
    Path("wheels").rename(packages)
    # Where pip would have put the wheels' data, such as Jupyter's pages.
    for part in (part for name in ("share", "etc") for part in packages.glob(f"{name}/*")):
        if not os.path.lexists(link := root / "usr/local" / part.relative_to(packages)):
            link.parent.mkdir(exist_ok=True)
            link.symlink_to("/" / part.relative_to(root))
    report(step="compiling Python's modules")
    # Else each start would, as an image is read-only. Bytecode suits any architecture, so spare the emulator.
    own = shutil.which(f"python{python}", path=PATH)
    command = [own] if own else ["chroot", str(root), "python3"]
    # Some wheels hold templates that are named like modules, so its result says nothing.
    compiling = """import compileall, py_compile, re, sys
compileall.compile_dir(sys.argv[1], quiet=2, rx=re.compile("/tests/"), stripdir=sys.argv[2], prependdir="/",
    invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)"""
    # Python's own library is compiled by a set-up script.
    for folder in (packages, *[root / f"usr/lib/python{python}"] * recipe["unpack_only"]):
        where = (folder, root) if own else ("/" / folder.relative_to(root), "/")
        execute(*command, "-I", "-c", compiling, *where)


def _add_archive(folder: Path) -> None:
    if not Path("archive").exists():
        return
    (unpacked := Path("unpacked")).mkdir()
    if zipfile.is_zipfile("archive"):
        with zipfile.ZipFile("archive") as archive:
            for member in archive.infolist():
                is_program = member.is_dir() or member.external_attr >> 16 & 0o100
                os.chmod(archive.extract(member, unpacked), 0o755 if is_program else 0o644)
    else:
        execute("tar", "-xof", "archive", "-C", unpacked)
    execute("chmod", "-R", "a+rX", unpacked)
    parts = list(unpacked.iterdir())
    folder.parent.mkdir(exist_ok=True)
    (parts[0] if len(parts) == 1 and parts[0].is_dir() else unpacked).rename(folder)


def _check(image: Path, request: dict[str, Any]) -> None:
    report(step="checking")
    test = request["test"]
    present = [
        f"command -v {name} >/dev/null || {{ echo it has no command {name} >&2; exit 1; }}"
        for name in map(shlex.quote, test["commands"])
    ]
    inside = ["motley-run", str(image), "sh", "-ec"]
    # The builder's own commands must not make up for what the image lacks.
    variables = {**test["variables"], "MOTLEY_HOST_COMMANDS": "0"}
    require_output([*inside, "\n".join([*present, test["run"]])], test["expect"], **variables)
    if "packages" not in request["recipe"]:
        require_version(request, installed(as_owner(*inside, LISTING, **variables)))
