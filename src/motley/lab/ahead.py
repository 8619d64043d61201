"""Bootstraps the default lab's emulated image in idle time, while other labs come and go."""

import os
import tempfile
from pathlib import Path

from motley.lab import emulator
from motley.lab.cluster import images_of
from motley.lab.places import CACHE
from motley.model.load import find_site, load_site


def bootstrap() -> None:
    os.nice(19)
    CACHE.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The lab's own proxy and folder end with each lab.
    proxy_url = os.environ.get("http_proxy", "")
    for image in set(images_of(load_site(find_site("lab"))).values()):
        if emulator.is_foreign(image.arch) and not image.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as home:
                try:
                    emulator.register(image.arch, proxy_url, Path(home))
                    image.build(proxy_url, Path(home))
                finally:
                    emulator.unregister(Path(home))


if __name__ == "__main__":
    bootstrap()
