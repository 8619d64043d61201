"""The real Lmod loads a module from the tree."""


def test_user_loads_a_module_that_the_trees_owner_has_added(host, alice):
    add = """mkdir -p /apps/modules/tool && echo 'setenv("TOOL", "ready")' >/apps/modules/tool/1.0.lua"""
    host.check_output("runuser -u motley-software -- sh -c %s", add)
    assert alice("module load tool && echo $TOOL").stdout == "ready\n"


def test_user_cannot_change_the_tree(alice):
    assert "Permission denied" in alice("touch /apps/own").stderr
