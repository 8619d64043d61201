"""The source of a share of type lustre, as mount.lustre reads it."""

import re
from typing import NamedTuple

from motley.model.values import LUSTRE_FOLDER


class LustreSource(NamedTuple):
    # The NIDs: each is an address or a name, and an LNet as lnetctl prints it.
    mgs: tuple[tuple[str, str], ...]
    filesystem: str

    @property
    def nids(self) -> list[str]:
        """The NIDs with an IPv4 address, which every release of lnetctl can ping."""
        return [f"{address}@{net}" for address, net in self.mgs if re.fullmatch(r"[0-9.]+", address)]


def lustre_source(text: str) -> LustreSource | None:
    servers, _, folder = text.partition(":/")
    # An IPv6 address has colons too.
    nids = re.findall(r"[,:]?([\w.:-]+)@([a-z][a-z0-9]*)", servers)
    if "@" not in servers:
        nids = [(name, "tcp") for name in re.split("[,:]", servers) if name]
    if not nids or not re.fullmatch(f"{LUSTRE_FOLDER}/?", folder, re.ASCII):
        return None
    mgs = tuple((address, re.sub(r"(?<=[a-z])0+(?=[0-9]*$)", "", net)) for address, net in nids)
    return LustreSource(mgs, folder.partition("/")[0])
