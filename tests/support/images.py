"""Builds the images of later labs while another lab runs: `python images.py SCENARIO...`.

It uses nothing that `lab.down` removes. Run it in a mount namespace of its own.
"""

import os
import sys
import tempfile
from pathlib import Path

from motley.lab import cluster, emulator
from motley.lab.chosen import site_of
from motley.lab.places import CACHE
from motley.model.load import find_site, load_site

# `lab.down` removes the entries motley-*.
OWNER = "motley_ahead"


def build_images(scenarios):
    CACHE.mkdir(mode=0o700, parents=True, exist_ok=True)
    proxy_url = os.environ.get("http_proxy", "")
    sites = [load_site(find_site(str(site_of(name)))) for name in scenarios]
    images = [image for site in sites for image in cluster.images_of(site).values()]
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        registry = Path(scratch, "binfmt")
        try:
            for image in dict.fromkeys(images):
                if emulator.is_foreign(image.arch):
                    emulator.register(image.arch, proxy_url, registry, OWNER)
                image.ensure(proxy_url, print, Path(scratch))
        finally:
            emulator.unregister(registry, OWNER)


if __name__ == "__main__":
    build_images(sys.argv[1:])
