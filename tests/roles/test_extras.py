"""A user gets the site's package and settings."""


def test_user_has_the_tool_and_the_variable(alice):
    assert alice("jq --null-input --raw-output env.SCRATCH").stdout == "/scratch/alice\n"


def test_dropped_file_is_removed(alice, rerun):
    rerun(extras_files=[])
    assert alice("jq --null-input env.SCRATCH").stdout == "null\n"
