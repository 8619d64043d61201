"""An ordinary user works with the real tools. The lab's tests run seff on real jobs."""

PROJECT = """\
cmake_minimum_required(VERSION 3.10)
project(hello NONE)
find_package(PkgConfig REQUIRED)
add_custom_target(hello ALL COMMAND echo built)
"""


def test_user_keeps_a_project_in_git_and_builds_a_copy(alice):
    alice(f"git init -q project; cd project; echo '{PROJECT}' >CMakeLists.txt; git add .")
    assert alice("git -C project -c user.name=a -c user.email=a@example.org commit -qm first").succeeded
    built = alice("git clone -q project one && rsync -a one/ two && cmake -S two -B out && make -C out")
    assert "built" in built.stdout.split()


def test_user_reads_and_edits_a_file(alice):
    edited = alice("echo old >note; vim -es -c s/old/new/ -c wq note; curl -s file://$PWD/note | less")
    assert edited.stdout == "new\n"
    assert "GNU nano" in alice("nano --version").stdout


def test_hosts_own_seff_comes_first(host, alice):
    assert "cannot run /usr/bin/sacct" in alice("seff 1").stderr
    host.check_output("printf '#!/bin/sh\\necho own $1' | install /dev/stdin /usr/bin/seff")
    assert alice("seff 1").stdout == "own 1\n"


def test_shorter_list_takes_the_others_away(rerun, alice):
    rerun(login_tools_names=["less"])
    assert alice("command -v git cmake vim less /usr/local/bin/seff").stdout == "/usr/bin/less\n"
