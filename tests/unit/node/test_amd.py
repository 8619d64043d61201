"""AMD's GPUs, from the stand-in's copy of amdgpu's files."""

import subprocess

from motley.lab.gpus import AMD_FOLDER, install_amd_stand_in
from motley.node import amd

FILES = ["/dev/dri/renderD129", "/dev/dri/renderD130"]


def test_cards_are_read_without_the_processors_own_graphics(tmp_path):
    (tmp_path / "etc/systemd/system/multi-user.target.wants").mkdir(parents=True)
    install_amd_stand_in(tmp_path, ["renderD128", *FILES])
    folder = tmp_path / AMD_FOLDER.lstrip("/")
    (folder / "renderD128/device/mem_info_vram_total").write_text("536870912\n")
    (folder / "renderD130/device/ras/umc_err_count").write_text("ue: 2\nce: 7\n")
    report = subprocess.getoutput(amd.REPORT.replace("/sys/class/drm", str(folder)))
    assert [
        (card.file, card.type, card.memory_mib, card.errors("ue")) for card in amd.read_cards(report)
    ] == [
        (FILES[0], "mi210", 65520, 0),
        (FILES[1], "mi210", 65520, 2),
    ]
