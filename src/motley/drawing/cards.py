"""A card for each group."""

from dataclasses import dataclass

from motley.drawing.canvas import Box, Canvas
from motley.model.hostlist import fold
from motley.model.site import Host, Site
from motley.model.units import counted, format_size

LINE = 16
# Fill and edge.
COLOURS = {
    "service": ("#f5f7fa", "#7b8794"),
    "x86_64 nodes": ("#e3f2fd", "#1e70bf"),
    "aarch64 nodes": ("#e6f6ea", "#2f8a46"),
    "GPU nodes": ("#f3e8fb", "#8a3fc0"),
    "LNet routers": ("#fff1dc", "#d9790a"),
    "storage": ("#fde8e8", "#c53a3a"),
}


@dataclass(frozen=True)
class Card:
    title: str
    lines: list[str]
    sort: str

    @property
    def height(self) -> int:
        return 32 + LINE * len(self.lines)

    def draw(self, canvas: Canvas, box: Box) -> None:
        canvas.box(box, *COLOURS[self.sort])
        canvas.text(self.title, box.left + 10, box.top + 20, box.width - 16, 14, is_heading=True)
        for number, line in enumerate(self.lines, 1):
            canvas.text(line, box.left + 10, box.top + 21 + number * LINE, box.width - 16)


def group_card(site: Site, hosts: list[Host], network: str) -> Card:
    """`network` is the network in whose band the card is drawn."""
    profile = hosts[0].profile
    name, group = profile.group_name, profile.group
    usual = max({host.profile: None for host in hosts}, key=lambda each: len(site.profiles[each])).settings
    cpu = usual.cpu
    hardware = (
        usual.arch,
        counted(cpu.sockets * cpu.cores, "core") if cpu else "",
        format_size(usual.memory) if usual.memory else "",
    )
    mounted = [each.mount for each in site.filesystems_of(profile).values()]
    is_router = profile.has("lnet_router")
    others = [each for each in dict.fromkeys(group.network_of.values()) if each != network and not is_router]
    offline = [host.name for host in hosts if host.profile.settings.offline]
    lines = [
        fold(host.name for host in hosts),
        " ↔ ".join(group.lnets) if is_router else "",
        ", ".join(role for role in group.roles if role not in ("compute", "lnet_router", "lustre_server")),
        ", ".join(filter(None, hardware)),
        ", ".join(counted(gpu.count, f"{gpu.type} GPU".strip()) for gpu in usual.gpus or ()),
        *(
            f"serves {filesystem}; MGS {fold(each.mgs)}"
            for filesystem, each in site.filesystems.items()
            if name in each.servers
        ),
        f"mounts {', '.join(mounted)}" if mounted else "",
        f"also on {', '.join(others)}" if others else "",
        f"offline: {fold(offline)}" if offline else "",
        "" if group.managed else "not managed",
    ]
    if is_router or profile.has("lustre_server"):
        sort = "LNet routers" if is_router else "storage"
    elif profile.has("compute"):
        sort = "GPU nodes" if usual.gpus else f"{usual.arch} nodes"
    else:
        sort = "service"
    return Card(f"{name} ({len(hosts):,})", list(filter(None, lines)), sort)
