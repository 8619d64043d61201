"""Ways to set firewalld up, each with whether PEER, which comes in on DEVICE, then reaches port 6818."""

POLICY = "--permanent --policy=site"
NEW_POLICY = (
    f"--permanent --new-policy=site; {POLICY} --add-ingress-zone=ANY; {POLICY} --add-egress-zone=HOST"
)
FROM_PEER = "rule family=ipv4 source address=PEER"
CASES = {
    "as installed": ("--state", False),
    "port": ("--add-port=6818/tcp", True),
    "udp port": ("--add-port=6818/udp", False),
    "range": ("--add-port=6000-7000/tcp", True),
    "protocol": ("--add-protocol=tcp", True),
    "port in another zone": ("--zone=work --add-port=6818/tcp", False),
    "trusted source": ("--zone=trusted --add-source=PEER", True),
    "another trusted source": ("--zone=trusted --add-source=192.0.2.0/24", False),
    "trusted interface": ("--zone=trusted --change-interface=DEVICE", True),
    "source before interface": (
        "--zone=trusted --change-interface=DEVICE; --zone=block --add-source=PEER",
        False,
    ),
    "ipset": (
        "--permanent --new-ipset=peers --type=hash:net; --reload; --ipset=peers --add-entry=PEER; "
        "--zone=trusted --add-source=ipset:peers",
        True,
    ),
    "service": (
        "--permanent --new-service=slurm; --permanent --service=slurm --add-port=6817-6819/tcp; --reload; "
        "--add-service=slurm",
        True,
    ),
    "rich rule": (
        f"--add-rich-rule='{FROM_PEER} port port=6818 protocol=tcp log prefix=s limit value=1/m accept'",
        True,
    ),
    "rich rule for others": ("--add-rich-rule='rule family=ipv4 source not address=PEER accept'", False),
    "denial before port": (f"--add-port=6818/tcp; --add-rich-rule='{FROM_PEER} reject'", False),
    "port before late denial": ("--add-port=6818/tcp; --add-rich-rule='rule priority=9 reject'", True),
    "policy": (f"{NEW_POLICY}; {POLICY} --add-port=6818/tcp; --reload", True),
    "policy before zone": (
        f"{NEW_POLICY}; {POLICY} --set-target=REJECT; --reload; --add-port=6818/tcp",
        False,
    ),
    "late policy": (f"{NEW_POLICY}; {POLICY} --set-priority=5; {POLICY} --set-target=ACCEPT; --reload", True),
}
RESET = "rm -f /etc/firewalld/{policies,services,ipsets,zones}/*; systemctl restart firewalld"


def set_up(commands, peer, device):
    """A shell script."""
    each = (f"firewall-cmd --quiet {options}" for options in commands.split("; "))
    return f"set -e; {RESET}; {'; '.join(each)}".replace("PEER", peer).replace("DEVICE", device)
