import shlex
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = Path(sys.executable).with_name("motley")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        (["lab."], ["lab.down", "lab.shell", "lab.up"]),
        (["apply", "--json", "--"], ["--allow", "--full", "--help", "--hosts", "--site", "--wait"]),
        (["check", "--site", "ca"], ["campus"]),
        (["show", "--site", "plain", "--hosts", "head,cp"], ["head,cpu", "head,cpu1", "head,cpu2"]),
        (["power", "o"], ["off", "on"]),
        (["init", "--os", "r"], ["rhel9", "rocky9"]),
        (["render", "--out", ""], []),
        (["show", "--site", "nowhere", "--hosts", ""], []),
        (["unknown", ""], []),
    ],
)
def test_candidates(motley, typed, offered):
    status, out, _ = motley("--complete", *typed)
    assert (status, sorted(out.split())) == (0, offered)


def test_bash_completes_a_sites_name_and_a_folder(tmp_path):
    (tmp_path / "cats").mkdir()
    program = shlex.quote(str(PROGRAM))
    script = f"""eval "$({program} completion)"; complete -p ./motley >/dev/null || exit
    COMP_WORDS=({program} check --site ca) COMP_CWORD=3; _motley; echo "${{COMPREPLY[@]}}" """
    assert subprocess.check_output(["bash", "-c", script], cwd=tmp_path, text=True) == "campus cats\n"
