"""Mount tables as findmnt lists them stand in for the controllers."""

import pytest

from ansible_collections.motley.hpc.plugins.modules.storage import place_among, place_of
from motley.applying import shared_state
from motley.transport.connection import Connection, RemoteError
from sites import load, tiny_with

SITE = tiny_with("""
networks: {lan: {subnet: 10.1.0.0/16}}
groups: {head: {hosts: 'head[1-2]', interfaces: {lan: {base: 10.1.0.0}}}}
scheduler: {state_dir: /vault/state}
""")


def mount(target, source, kind, device="0:50", root="/", options="rw"):
    keys = ("target", "source", "fstype", "maj:min", "fsroot", "options")
    return dict(zip(keys, (target, source, kind, device, root, options), strict=True))


def nfs(source, address, target="/vault"):
    return [mount(target, source, "nfs4", options=f"rw,vers=4.2,clientaddr=10.1.0.99,addr={address}")]


ROOT = mount("/", "/dev/sda1", "ext4", "8:1")
DISK = [mount("/vault", "/dev/sdb", "xfs", "8:16")]
NAS = nfs("nas:/vol/slurm", "10.1.9.1")
DOWN = None


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        (NAS, NAS, ""),
        (NAS, nfs("10.1.9.1:/vol/slurm/state/", "10.1.9.1", "/vault/state"), ""),
        ([mount("/vault", "systemd-1", "autofs"), *NAS], NAS, ""),
        (
            [mount("/vault", "10.2.0.1@o2ib:/work", "lustre")],
            [mount("/vault", "10.3.0.1@tcp:/work", "lustre")],
            "",
        ),
        (NAS, DOWN, ""),
        (DOWN, DOWN, ""),
        ([], [], "head1 has it on its own ext4 at /, head2 has it on its own ext4 at /"),
        (DISK, DISK, "do not share /vault/state"),
        (DOWN, DISK, "head2 has it on its own xfs at /vault"),
        (NAS, [], "head1 has it on nas:/vol/slurm, head2 has it on its own"),
        (NAS, nfs("nas:/vol/other", "10.1.9.1"), "do not share"),
        (NAS, nfs("nas2:/vol/slurm", "10.1.9.2"), "do not share"),
        (DISK, nfs("head1:/vault", "10.1.0.1"), "head1 serves /vault/state"),
        (DOWN, nfs("files:/vault", "10.1.0.1"), "head1 serves"),
        (nfs("localhost:/x", "127.0.0.1"), nfs("localhost:/x", "127.0.0.1"), "head1 serves"),
    ],
)
def test_state_must_be_one_folder_that_outlives_each_controller(tmp_path, monkeypatch, first, second, said):
    def run_steps(host, steps, check_mode):
        name = host.name
        if (mounts := {"head1": first, "head2": second}[name]) is DOWN:
            raise RemoteError("no route", True)
        return [{"place": place_among(steps[0].arguments["folder"], [ROOT, *mounts], f"{name}'s kernel")}]

    monkeypatch.setattr(Connection, "run_steps", run_steps)
    problems = shared_state.state_problems(load(tmp_path, SITE), [Connection(f"head{n}", ()) for n in "12"])
    assert [said in each for each in problems] == ([True] if said else [])


def test_folder_is_placed_before_it_or_its_share_exists(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    bound = {"path": "/vault", "source": f"{tmp_path}/link", "type": "none"}
    assert place_of("/vault/state", [bound]) == place_of(f"{tmp_path}/real/state", [])
    assert place_of("/vault/state", [bound]) != place_of(f"{tmp_path}/other/state", [])
    assert not place_of("/vault/state", [bound | {"source": "nas:/vol", "type": "nfs"}])["is_own"]
    assert [*tmp_path.iterdir()] == [tmp_path / "link"]
