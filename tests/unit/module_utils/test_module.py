"""A module's argument spec, which is read from its DOCUMENTATION without PyYAML."""

import importlib
from pathlib import Path

import pytest
import yaml

FILES = sorted((Path(__file__).parents[3] / "plugins/modules").glob("*.py"))
NAMES = [file.stem for file in FILES if "argument_spec(DOCUMENTATION" in file.read_text()]


def module(name):
    return importlib.import_module(f"ansible_collections.motley.hpc.plugins.modules.{name}")


def without(key, options):
    return {name: {k: value for k, value in each.items() if k != key} for name, each in options.items()}


@pytest.mark.parametrize("name", NAMES)
def test_options_are_read_as_pyyaml_reads_them(name):
    documented = yaml.safe_load(module(name).DOCUMENTATION)["options"]
    assert without("no_log", module(name).ARGUMENTS) == without("description", documented)


def test_secret_options_are_not_logged():
    hidden = {
        (name, key) for name in NAMES for key, each in module(name).ARGUMENTS.items() if "no_log" in each
    }
    assert hidden >= {
        ("power", "bmcs"),
        ("preflight", "key_digest"),
        ("preflight", "sql_password"),
        ("slurm_database", "password"),
        ("sql_server", "password"),
        ("state", "state"),
    }
