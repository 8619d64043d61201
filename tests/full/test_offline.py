"""A lab that has a bundle in place of its proxy, on a machine with empty caches and no way out."""

import json
import shutil

import yaml

from in_lab import as_alice, motley, run
from motley.lab.places import STATE
from motley.model.load import find_site

NOWHERE = "http://127.0.0.1:9"


def test_lab_is_built_from_a_bundle_alone(tmp_path):
    site = shutil.copytree(find_site("lab").parent, tmp_path / "site")
    data = yaml.safe_load((site / "cluster.yml").read_text())
    data["repositories"]["bundle"] = "../bundle"
    data["software"]["applications"] = {
        "bwa": None,
        "jupyterlab": None,
        "wheel": {
            "version": "1",
            "packages": ["dash"],
            "pip": ["six"],
            "architectures": ["x86_64"],
            "check": {"run": "python3 -c 'import six; print(six.PY3)'", "expect": "True"},
        },
    }
    (site / "cluster.yml").write_text(yaml.safe_dump(data, sort_keys=False))
    made = motley("bundle", "--site", site, "--json", seconds=3600)
    assert json.loads(made.stdout).get("left_out") == [], made.stderr
    print(made.stdout)

    motley("lab.down")
    images = run(
        "podman", "images", "--quiet", "--filter=reference=localhost/motley-lab:debian13-x86_64-*"
    ).stdout
    run("podman", "rmi", *images.split())
    cut_off = dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), NOWHERE)
    cut_off |= {
        name: str(tmp_path / "cache") for name in ("XDG_CACHE_HOME", "UV_CACHE_DIR", "RATTLER_CACHE_DIR")
    }
    built = motley("lab.up", "--site", site, seconds=3600, **cut_off)
    assert built.returncode == 0, built.stdout + built.stderr + (STATE / "proxy/output").read_text()
    assert run("pgrep", "apt-cacher-ng").returncode
    assert not (tmp_path / "cache/motley").exists()
    assert as_alice("srun -C aarch64 uname -m") == "aarch64"
