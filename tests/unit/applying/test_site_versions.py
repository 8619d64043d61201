"""Which copies of a site may be applied after another has been. The real git is used."""

import itertools
import os
import shutil
import subprocess

import pytest

from motley.model.load import load_site
from motley.site_versions import Version, following, stamp, unseen_files
from sites import TINY, write

clock = itertools.count(1_800_000_000, 60)


def git(folder, *words):
    time = f"{next(clock)} +0000"
    who = {f"GIT_{role}_{key}": "test" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
    variables = os.environ | who | {"GIT_COMMITTER_DATE": time, "GIT_CONFIG_GLOBAL": os.devnull}
    return subprocess.run(
        ["git", *map(str, words)], cwd=folder, env=variables, check=True, capture_output=True
    )


def commit(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "--message=edit")


def edit(folder, words):
    file = write(folder, f"{TINY}# {words}\n")
    os.utime(file, (time := next(clock), time))


class Cluster:
    last = Version()

    def apply(self, folder, by="me"):
        assert self.unseen(folder, by) == []
        site = load_site(folder / "cluster.yml")
        self.last = following(site, self.last, by)
        stamp(site, self.last)

    def unseen(self, folder, by="me"):
        return unseen_files(load_site(folder / "cluster.yml"), self.last, by)


@pytest.fixture
def cluster():
    return Cluster()


@pytest.fixture
def copies(tmp_path, cluster):
    edit(mine := tmp_path / "mine", "first")
    cluster.apply(mine)
    return mine, shutil.copytree(mine, tmp_path / "theirs")


@pytest.fixture
def clones(tmp_path, cluster):
    """The site is a folder inside the repository."""
    (tmp_path / "theirs").mkdir()
    edit(theirs := tmp_path / "theirs/site", "first")
    git(theirs.parent, "init")
    commit(theirs)
    cluster.apply(theirs)
    git(tmp_path, "clone", "theirs", "mine")
    return tmp_path / "mine/site", theirs


def test_older_copy_is_refused_also_with_an_edit_of_its_own(cluster, copies, tmp_path):
    mine, theirs = copies
    edit(theirs, "theirs")
    cluster.apply(theirs)
    assert cluster.unseen(mine) == ["cluster.yml"]
    edit(mine, "mine")
    assert cluster.unseen(mine) == ["cluster.yml"]
    edit(fresh := shutil.copytree(theirs, tmp_path / "fresh"), "after theirs")
    assert cluster.unseen(fresh) == []


def test_edit_can_be_taken_back_but_an_older_file_not_put_in_its_place(cluster, copies):
    mine, theirs = copies
    edit(mine, "second")
    cluster.apply(mine)
    edit(mine, "first")
    assert cluster.unseen(mine) == []
    shutil.copy2(theirs / "cluster.yml", mine)
    assert cluster.unseen(mine) == ["cluster.yml"]


def test_older_file_with_a_new_date_does_not_undo_a_colleagues_edit_of_the_same_folder(cluster, copies):
    shared, _ = copies
    edit(shared, "theirs")
    cluster.apply(shared, by="colleague")
    edit(shared, "mine")
    cluster.apply(shared)
    edit(shared, "first")
    assert cluster.unseen(shared) == ["cluster.yml"]
    edit(shared, "theirs")
    assert cluster.unseen(shared) == []


@pytest.mark.parametrize("name", ["group_vars/all.yml", "secrets/munge_key", "roles/own/tasks/main.yml"])
def test_file_that_was_added_or_deleted_counts(cluster, copies, tmp_path, name):
    mine, theirs = copies
    (theirs / name).parent.mkdir(parents=True)
    (theirs / name).write_text("{}")
    cluster.apply(theirs)
    assert cluster.unseen(mine) == [name]
    with_file = shutil.copytree(theirs, tmp_path / "with")
    (theirs / name).unlink()
    cluster.apply(theirs)
    assert (cluster.unseen(with_file), cluster.unseen(mine)) == ([name], [])


@pytest.mark.parametrize("is_committed_first", [True, False])
def test_clone_is_refused_until_it_has_pulled(cluster, clones, is_committed_first):
    mine, theirs = clones
    edit(theirs, "theirs")
    for step in (commit, cluster.apply)[:: 1 if is_committed_first else -1]:
        step(theirs)
    assert cluster.unseen(mine) == ["cluster.yml"]
    git(mine, "pull")
    edit(mine, "mine")
    assert cluster.unseen(mine) == []
    assert git(theirs, "status", "--porcelain").stdout == b""


def test_older_commit_is_refused_in_the_same_folder_and_a_revert_is_not(cluster, clones):
    _, theirs = clones
    edit(theirs, "second")
    commit(theirs)
    cluster.apply(theirs, by="colleague")
    git(theirs, "checkout", "HEAD~")
    os.utime(theirs / "cluster.yml", (time := next(clock), time))
    assert cluster.unseen(theirs) == ["cluster.yml"]
    git(theirs, "checkout", "-")
    git(theirs, "revert", "--no-edit", "HEAD")
    assert cluster.unseen(theirs) == []


def test_clone_from_before_a_revert_is_refused(cluster, clones):
    mine, theirs = clones
    edit(theirs, "second")
    commit(theirs)
    git(mine, "pull")
    git(theirs, "revert", "--no-edit", "HEAD")
    cluster.apply(theirs)
    assert cluster.unseen(mine) == ["cluster.yml"]


def test_branch_that_was_applied_and_then_squashed_counts_as_seen(cluster, clones):
    mine, theirs = clones
    edit(theirs, "on a branch")
    commit(theirs)
    cluster.apply(theirs)
    for words in ("on a branch", "later"):
        edit(mine, words)
        commit(mine)
    assert cluster.unseen(mine) == []
