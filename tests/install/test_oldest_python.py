"""Code that runs on hosts, under the Python and the Flask of Enterprise Linux 9.

ruff's target lets some newer syntax through.
"""

import platform
import tomllib

import pytest

from motley.software.fetching import conda, execute, wheels
from samples import CHECKOUT

COMPILE = "import sys\nfor file in sys.argv[1:]: compile(open(file, 'rb').read(), file, 'exec')"
START = """import importlib, pkgutil, sys
sys.path += sys.argv[1:]
import motley_portal
for module in pkgutil.walk_packages(motley_portal.__path__, "motley_portal."):
    module.name.endswith("__main__") or importlib.import_module(module.name)
pages = motley_portal.web.app.create().jinja_env
print(*(pages.get_template(name).name for name in pages.list_templates()))
"""
LIBRARIES = ("flask==2.0.3", "werkzeug==2.0.3", "flask-wtf==1.0.1", "authlib==1.2.0", "requests", "wsproto")


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    conda(["python=3.9"], platform.machine(), folder := tmp_path_factory.mktemp("python"), str(folder))
    return folder / "bin/python3.9"


def test_all_of_it_compiles(python):
    targets = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["tool"]["ruff"][
        "per-file-target-version"
    ]
    files = [file for pattern in targets for file in CHECKOUT.glob(pattern)]
    assert CHECKOUT / "src/motley_portal/settings.py" in files
    execute(python, "-I", "-c", COMPILE, *files)


def test_portal_loads_with_all_its_pages(python, tmp_path):
    wheels(LIBRARIES, platform.machine(), "3.9", "--target", tmp_path)
    assert "job.html" in execute(python, "-IB", "-c", START, CHECKOUT / "src", tmp_path).split()
