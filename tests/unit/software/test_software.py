"""What the site may say of software, and the tree's text files."""

import subprocess

import pytest

from motley.derive.software import builders, tree_maker
from motley.model.catalogue import NEED_ARCHIVE, catalogue, listed
from motley.software.images import image_job
from motley.software.modules import tree_files
from sites import diagnostics, load, tiny_with

MIXED = tiny_with("""
groups:
  arm: {hosts: "kp[1-2]", roles: [compute], arch: aarch64, cpu: {cores: 8}, memory: 8G}
  files: {hosts: nas1}
partitions: {main: {groups: [nodes, arm]}}
shares: {apps: {path: /apps, server: nas1, export: /srv/apps}}
software: {path: /apps/tree}
""")
OWN = "{version: 1, packages: hello, commands: hello, check: {run: hello, expect: Hello}}"
SUM = "a" * 64


def with_software(keys):
    return tiny_with(f"software: {keys}", MIXED)


def site_with(folder, keys):
    return load(folder, with_software(keys))


def modules(site):
    return [each.module for each in listed(site.description.software)]


def test_catalogue_is_whole_and_its_checks_are_scripts(tmp_path):
    names = catalogue().keys() - NEED_ARCHIVE
    site = site_with(tmp_path, f"{{applications: [{', '.join(names)}]}}")
    assert (len(modules(site)) >= 33, site.warnings) == (True, ())
    for name, entry in catalogue().items():
        assert subprocess.run(["sh", "-nc", entry.check.run]).returncode == 0, name
        # Else a script that only echoed its input would pass.
        assert entry.check.expect not in entry.check.run, name


@pytest.mark.parametrize("typed", ["[bwa, r]", "'bwa, r'", "{bwa: {}, r: {}}", "{bwa: [], r: []}"])
def test_spellings_of_catalogue_entries(tmp_path, typed):
    assert modules(site_with(tmp_path, f"{{applications: {typed}}}")) == ["bwa/0.7.18", "r/4.5.0"]


def test_names_with_nothing_after_the_colon(tmp_path):
    text = MIXED.replace("path: /apps/tree", "path: /apps/tree\n  applications:\n    bwa:\n    r:")
    assert modules(load(tmp_path, text)) == ["bwa/0.7.18", "r/4.5.0"]


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ("{applications: [lamps]}", 'did you mean "lammps"'),
        ("{applications: [gatk]}", "needs an archive that the site supplies"),
        ("{applications: {bwa: {registry: 'docker://x/bwa'}}}", "has no version"),
        ("{applications: {x: {version: 1, packages: hello}}}", "has no check"),
        ("{applications: {bwa: {version: 1, definition: x.def}}}", 'no file "x.def"'),
        ("{applications: {bwa: {version: 1, packages: bwa, registry: 'docker://x'}}}", "has both"),
        ("{applications: {bwa: {version: 1, registry: 'docker://x', pip: numpy}}}", "without `packages`"),
        (f"{{applications: {{bwa: {{version: 1, sif: {{file: x, sha256: {SUM}}}}}}}}}", "add `arch`"),
        ("{applications: {bwa: {version: ../x}}}", "is not a version"),
        ("{applications: {bwa: {commands: 'a b'}}}", "is not a command's name"),
        ("{applications: {bwa: {pip: --index-url=x}}}", "is not a requirement"),
        (f"{{applications: {{x: [{OWN}, {OWN}]}}}}", "x/1 is listed twice"),
        ("{applications: {bwa: [{default: true}, {version: 2, default: true}]}}", "two defaults"),
        (f"{{applications: {{mkl: {OWN}}}}}", "Motley's own modules"),
        ("{environments: [torch]}", 'did you mean "pytorch"'),
        ("{oneapi: {}}", "licences are not accepted"),
        ("{oneapi: {accept_licence: true, source: installer, version: 2025.3}}", "needs `installers`"),
        ("{builders: nas1}", "nas1 has no Apptainer"),
        ("{path: /opt}", "a folder of its own"),
        ("{uid: 64030}", "is taken by slurm"),
        ("{uid: 64031}", "is taken by munge"),
    ],
)
def test_mistake_is_told_once(tmp_path, keys, told):
    (found,) = diagnostics(tmp_path, with_software(keys))
    assert told in str(found)


def test_tree_must_be_mounted_wherever_users_run(tmp_path):
    text = tiny_with("shares: {apps: {clients: [head, nodes]}}", MIXED)
    assert "kp[1-2] does not mount /apps" in diagnostics(tmp_path, text)[0].problem


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("{}", ["head1", "kp1"]),
        ("{builders: node2}", ["node2", "node2"]),
        ("{builders: 'node2,kp2'}", ["node2", "kp2"]),
    ],
)
def test_builders_are_native_where_they_can_be(tmp_path, keys, expected):
    site = site_with(tmp_path, keys)
    assert [builders(site)[arch][0].name for arch in ("x86_64", "aarch64")] == expected
    assert tree_maker(site) == ("nas1", "/srv/apps/tree")


def test_image_is_cached_by_what_it_is_made_from(tmp_path):
    def digests(keys):
        site = site_with(tmp_path, f"{{applications: {{bwa: {keys}}}}}")
        job = image_job(site, listed(site.description.software)[0], "x86_64")
        return job.inputs, job.check

    inputs, check = digests("{}")
    assert digests("{summary: other}") == (inputs, check)
    assert digests("{packages: 'bwa, gzip'}")[0] != inputs
    assert digests("{check: {run: bwa, expect: x}}")[0] == inputs
    assert digests("{check: {run: bwa, expect: x}}")[1] != check
    own = "{version: 1, definition: x.def, files: data}"
    (tmp_path / "x.def").write_bytes(b"Bootstrap: scratch\n")
    (tmp_path / "data").write_text("1")
    first = digests(own)
    (tmp_path / "x.def").write_bytes(b"\xef\xbb\xbfBootstrap: scratch\r\n")
    assert digests(own) == first
    (tmp_path / "data").write_text("2")
    assert digests(own) != first


def test_sites_text_stays_text_in_commands_and_modulefiles(tmp_path):
    from lupa.lua51 import LuaRuntime

    text = """a'b"]] \\ $(touch hit) `id` {{ 1 }} é"""
    quoted = "'" + text.replace("'", "''") + "'"
    site = site_with(
        tmp_path, f"{{applications: {{bwa: {{summary: {quoted}, environment: {{X: {quoted}}}}}}}}}"
    )
    files = tree_files(site.description.software, {("bwa/0.7.18", "x86_64")}, {}, tmp_path)
    script = files["commands/bwa/0.7.18/bwa"].replace(
        "/usr/local/bin/motley-run", "printenv APPTAINERENV_X #"
    )
    assert subprocess.check_output(["sh", "-c", script], cwd=tmp_path, text=True) == text + "\n"
    lua, said = LuaRuntime(), []
    lua.globals().whatis = said.append
    lua.globals().help = lua.globals().prepend_path = lambda *_: None
    lua.execute(files["modules/bwa/0.7.18.lua"])
    assert said == [text]


@pytest.mark.parametrize(
    ("header", "pulled"),
    [
        ("Bootstrap: docker\r\nFrom: tool:1\r\nStage: a\r\n", "docker://tool:1"),
        ("Bootstrap: docker # x\n# why\nStage: a\n\n  From: tool:1 # LTS\n", "docker://tool:1"),
        (
            "Bootstrap: docker\nFrom: tool:1\nNamespace: us\nRegistry: own.example\nStage: a\n",
            "docker://own.example/us/tool:1",
        ),
    ],
)
def test_definitions_base_is_pulled_however_its_header_is_written(tmp_path, monkeypatch, header, pulled):
    asked = []
    monkeypatch.setattr("motley.software.images.pull", lambda source, *_: asked.append(source))
    (tmp_path / "own.def").write_bytes(f"{header}%post\necho From: here\n".encode())
    (tmp_path / "real").touch()
    (tmp_path / "link").symlink_to("real")
    own = "{version: 1, definition: own.def, files: [link], check: {run: x, expect: x}}"
    site = site_with(tmp_path, f"{{applications: {{own: {own}}}}}")
    (entry,) = listed(site.description.software)
    files = image_job(site, entry, "x86_64").fetch(tmp_path)
    assert asked == [pulled]
    assert (
        files["image.def"].read_text()
        == "bootstrap: localimage\nstage: a\nfrom: ../base1.sif\n\n%post\necho From: here\n"
    )
    assert not files["context/link"].is_symlink()
