"""A Python module's own scripts, with this machine's Python in place of an image's."""

import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(not os.path.exists("/usr/bin/python3"), reason="needs the system's Python")
@pytest.mark.parametrize(
    ("first", "has_no_user_site"), [("/usr/bin/python3", 0), (" /usr/bin/python3 -s ", 1)]
)
def test_script_runs_under_the_modules_name_with_its_own_option(tmp_path, first, has_no_user_site):
    (commands := tmp_path / "tree/commands/tool/1").mkdir(parents=True)
    (commands / "python").touch()
    (tmp_path / "tool").write_text(
        f"#!{first}\nimport sys; print(sys.executable, sys.flags.no_user_site, *sys.argv[1:])"
    )
    program = f"from motley.launcher.interpreter import run; run('tool', {str(commands)!r}, 'tool', ['a'])"
    said = subprocess.check_output([sys.executable, "-c", program], env={"PATH": str(tmp_path)}, text=True)
    assert said == f"{commands}/python {has_no_user_site} a\n"
