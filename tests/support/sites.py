"""Small sites for unit tests."""

import textwrap

import yaml

from motley.model.errors import InvalidSite
from motley.model.load import load_site

TINY = """\
plugin: motley.hpc.cluster
format: 1
name: tiny
os: debian13
example: true
hardware:
  box:
    arch: x86_64
    cpu: {sockets: 2, cores: 8, threads: 2}
    memory: 192G
groups:
  head: {hosts: head1, roles: [controller, login]}
  nodes: {hosts: "node[1-3]", roles: [compute], hardware: box}
partitions:
  main: {groups: [nodes], max_time: 12:00:00}
"""


def merged(base, changes):
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: merged(base.get(key), value) for key, value in changes.items()}


def tiny_with(changes, base=TINY):
    """With this YAML merged into it."""
    data = [yaml.load(textwrap.dedent(text), yaml.BaseLoader) for text in (base, changes)]
    return yaml.safe_dump(merged(*data), sort_keys=False)


ROUTED = tiny_with("""
networks:
  lan: {subnet: 10.1.0.0/16}
  opa: {kind: omnipath, subnet: 10.2.0.0/16}
  ib: {kind: infiniband, subnet: 10.3.0.0/16}
groups:
  head: {interfaces: {lan: {base: 10.1.0.0}}}
  nodes:
    interfaces:
      lan: {base: 10.1.1.0}
      ib: {device: ib0, base: 10.3.1.0, lnet: o2ib1}
  routers:
    hosts: rtr[1-2]
    roles: [lnet_router]
    interfaces:
      lan: {base: 10.1.0.20}
      opa: {device: ib0, base: 10.2.0.20, lnet: o2ib}
      ib: {device: ib1, base: 10.3.0.20, lnet: o2ib1}
  servers:
    hosts: mds[1-2]
    roles: [lustre_server]
    managed: false
    interfaces:
      lan: {base: 10.1.0.100}
      opa: {device: ib0, base: 10.2.0.100, lnet: o2ib}
lustre:
  version: 2.17.0
  filesystems:
    work: {servers: [servers], mgs: "mds[1-2]", mount: /work, clients: [nodes]}
""")


def routed_with(changes):
    return tiny_with(changes, ROUTED)


def write(folder, text):
    folder.mkdir(exist_ok=True)
    (folder / "cluster.yml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / "cluster.yml"


def load(folder, text=TINY):
    return load_site(write(folder, text))


def diagnostics(folder, text):
    try:
        load(folder, text)
    except InvalidSite as invalid:
        return [diagnostic for diagnostic in invalid.diagnostics if diagnostic.severity == "error"]
    return []
