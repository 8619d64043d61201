"""Writes the folder of a site's miniature, from which nothing leads to the real hosts."""

import shutil
from ipaddress import IPv4Network
from pathlib import Path

import yaml

from motley.bundling.wants import wants_of
from motley.engine.evaluate import Evaluator
from motley.engine.fence import MARK
from motley.lab import emulator
from motley.lab.miniature import Miniature
from motley.model.discovered import addresses_file, hardware_file
from motley.model.errors import BadInput
from motley.model.hostlist import brief
from motley.model.load import BUNDLED_SITES, load_site
from motley.model.site import SITE_FILE, Site
from motley.software.apptainer import packed

VARIABLE_FOLDERS = ("group_vars", "host_vars")
VARIABLE_SUFFIXES = ("", ".yml", ".yaml", ".json")
LAB_VARIABLES = BUNDLED_SITES / "lab/group_vars/all.yml"
STAND_IN_SECRET = "a-stand-in-secret"


def write_miniature(site: Site, folder: Path, subnet: IPv4Network) -> tuple[Site, list[str]]:
    """Returns it, and a list of its stand-ins. The hosts of an existing miniature keep their addresses."""
    if site.folder.is_relative_to(folder):
        raise BadInput(f"{site.folder} is a miniature that no longer fits the lab; give the site itself")
    miniature, draft = Miniature(site, subnet, _numbers(folder)), folder.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    (draft / MARK).touch()
    (draft / SITE_FILE).write_text(yaml.safe_dump(miniature.data, sort_keys=False))
    if (stored := hardware_file(site.folder).parent).is_dir():
        ignored = shutil.ignore_patterns(hardware_file(draft).name, addresses_file(draft).name)
        shutil.copytree(stored, draft / stored.name, ignore=ignored)
    left_out = {SITE_FILE, MARK, stored.name, ".git", *VARIABLE_FOLDERS}
    for entry in site.folder.iterdir():
        if entry.name not in left_out and entry != site.path(site.description.secrets.folder):
            # Linked, as images and archives are large.
            (draft / entry.name).symlink_to(entry)
    stand_ins = [*miniature.stand_ins, *_copy_variables(site.folder, draft)]
    stand_ins += _spare_emulated_hosts(load_site(draft / SITE_FILE))
    shutil.rmtree(folder, ignore_errors=True)
    return load_site(draft.rename(folder) / SITE_FILE), stand_ins


def fetch_for(small: Site) -> None:
    """What Ansible would download on this machine, where it will have no network."""
    for version, arch, prefix in sorted(wants_of(small, Evaluator(small)).apptainers):
        packed(version, arch, prefix)


def _spare_emulated_hosts(small: Site) -> list[str]:
    """qemu-user does not pass on what nft asks of the kernel."""
    arches = {name: host.profile.settings.arch for name, host in small.hosts.items()}
    emulated = [name for name, arch in arches.items() if arch and emulator.is_foreign(arch)]
    if not (emulated and small.description.access.firewall):
        return []
    rule = f"{{{{ 'motley_firewall' in group_names and inventory_hostname not in {emulated} }}}}"
    (small.folder / "group_vars/all/motley-emulated.yml").write_text(
        yaml.safe_dump({"firewall_enabled": rule})
    )
    return [f"{brief(emulated)}: emulated, so without the firewall"]


def _numbers(folder: Path) -> dict[str, int]:
    if not (folder / SITE_FILE).exists():
        return {}
    old = load_site(folder / SITE_FILE)
    return {name: address.packed[-1] for name, host in old.hosts.items() if (address := old.address(host))}


def _copy_variables(source: Path, target: Path) -> list[str]:
    notes, own = [], yaml.safe_load(LAB_VARIABLES.read_bytes()).keys()
    for file in sorted(path for name in VARIABLE_FOLDERS for path in (source / name).rglob("*")):
        name = file.relative_to(source)
        if not file.is_file() or file.suffix not in VARIABLE_SUFFIXES or file.name.startswith("."):
            continue
        if (content := file.read_bytes()).startswith(b"$ANSIBLE_VAULT"):
            notes.append(f"{name}: encrypted, and left out")
            continue
        try:
            root = yaml.compose(content, yaml.CSafeLoader)
        except yaml.YAMLError as error:
            raise BadInput(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
        if not isinstance(root, yaml.MappingNode):
            continue
        # Resolves the merge key `<<`.
        yaml.constructor.SafeConstructor().flatten_mapping(root)
        # Ansible's own variables say where and as whom to connect.
        keys = [str(key.value) for key, _ in root.value]
        dropped = [key for key in keys if key in own or key.startswith("ansible_")]
        root.value = [(key, value) for key, value in root.value if key.value not in dropped]
        notes += [f"{name}: without {', '.join(dropped)}"] if dropped else []
        notes += (
            [f'{name}: encrypted values are "{STAND_IN_SECRET}"'] if _replace_secrets(root, set()) else []
        )
        # Ansible reads a folder in place of a file of the same name.
        is_for_all = name.with_suffix("") == Path("group_vars/all")
        copy = target / ("group_vars/all/site.yml" if is_for_all else name)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(yaml.serialize(root))
    (target / "group_vars/all").mkdir(parents=True, exist_ok=True)
    shutil.copy(LAB_VARIABLES, target / "group_vars/all/motley-lab.yml")
    return notes


def _replace_secrets(node: yaml.Node, seen: set[int]) -> bool:
    """Whether there was any."""
    if node.tag.startswith("!vault"):
        node.tag, node.value = "tag:yaml.org,2002:str", STAND_IN_SECRET
        return True
    if isinstance(node, yaml.ScalarNode) or id(node) in seen:
        return False
    seen.add(id(node))
    children = [value for _, value in node.value] if isinstance(node, yaml.MappingNode) else node.value
    return sum(_replace_secrets(child, seen) for child in children) > 0
