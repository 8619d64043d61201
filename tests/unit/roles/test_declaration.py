import pytest
from pydantic import ValidationError

from motley.roles.declaration import Declaration, problems_in
from motley.roles.removal import Removal


def test_lists_are_flattened_and_a_file_stands_for_its_path():
    parts = {"path": "/etc/{name}", "template": "t", "each": [{"name": "a"}, {"name": "b"}]}
    unwanted = {"path": "/etc/c", "content": "", "when": []}
    declared = Declaration.model_validate(
        {
            "packages": ["a", [[], ["b"]]],
            "files": [[parts], unwanted, {"path": "/etc/d", "template": "t", "item": [["kept"]]}],
            "services": [{"name": "d", "restart_on": ["/etc/b", parts, unwanted]}],
        }
    )
    assert declared.packages == ["a", "b"]
    assert [(file.path, file.item) for file in declared.files] == [
        ("/etc/a", {"name": "a"}),
        ("/etc/b", {"name": "b"}),
        ("/etc/d", [["kept"]]),
    ]
    assert declared.services[0].restart_on == ["/etc/b", "/etc/a"]


@pytest.mark.parametrize(
    ("model", "data", "problem"),
    [
        (Declaration, {"borrowed": {}}, "unknown key borrowed; use one of hostname, "),
        (Declaration, {"files": [{"path": "/a", "content": "x", "held": 1}]}, "files.0: unknown key held;"),
        (Declaration, {"services": [{"name": "d", "falls_back": []}]}, 'did you mean "roll_back"?'),
        (Declaration, {"files": [{"path": "/a"}]}, "files.0: /a needs exactly one of"),
        (Removal, {"discards": []}, "unknown key discards;"),
    ],
)
def test_error_names_the_key(model, data, problem):
    with pytest.raises(ValidationError) as raised:
        model.model_validate(data)
    assert problem in problems_in(raised.value)
