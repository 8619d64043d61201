"""Accounts that follow groups, against a made-up directory and database."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.motley.hpc.plugins.module_utils.directory import groups
from ansible_collections.motley.hpc.plugins.module_utils.directory.groups import Answer
from ansible_collections.motley.hpc.plugins.module_utils.directory.ldap import escaped, read_ldif
from ansible_collections.motley.hpc.plugins.module_utils.policy import following
from ansible_collections.motley.hpc.plugins.module_utils.policy.difference import KINDS, recorded
from ansible_collections.motley.hpc.plugins.module_utils.policy.following import CLOSED, Follower

EMPTY = {kind: {} for kind in KINDS}
TABLE = {
    "database": EMPTY | {"account": {"chem": {}}},
    "follows": {
        "groups": {"chem": {"Chemists": {}}},
        "patterns": [{"pattern": "p*", "fields": {"fairshare": "5"}, "coordinators": []}],
        "named": {},
    },
}
USERS = {"ann", "ben", "cy"}
LIVE = EMPTY | {"account": {"chem": {}, "p1": {}}, "member": {"chem/ann": {}, "p1/ann": {}, "p1/ben": {}}}
# As Samba's ldapsearch prints it. The SID ends in 513.
GROUPS = """\
dn: CN=Domain Users,DC=x
objectSid:: AQUAAAAAAAUVAAAAAQAAAAIAAAADAAAAAQIAAA==
sAMAccountName: Domain Users
memberOf: CN=hpc,DC=x

dn: CN=hpc,DC=x
sAMAccountName: HPC

dn:: Q049cMO8LERDPXg=
sAMAccountName: p1
managedBy: CN=Ann,DC=x

dn: CN=inner,DC=x
sAMAccountName: inner
memberOf:: Q049cMO8LERDPXg=

# refldap://x/CN=Configuration,DC=x
"""
PERSON = "dn: CN={0},DC=x\nsAMAccountName: {0}\nprimaryGroupID: 513\nmemberOf: CN=inner,DC=x\n{1}\n\n".format


@pytest.fixture(autouse=True, scope="module")
def known_users():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(following, "_is_user", USERS.__contains__)
        yield


def follow(members, admitted=USERS, staying=(), trusts_empty=False):
    answer = None if members is None else Answer(members, admitted)
    return Follower(TABLE, LIVE, recorded(LIVE, {}), answer, staying, trusts_empty).follow()


def test_group_that_fits_gets_an_account_with_its_known_members():
    database = follow({"chemists": {"ann"}, "p1": {"ben"}, "p2": {"cy", "stranger"}}).database
    assert database["account"]["p2"] == {"fairshare": "5"}
    assert [*database["member"]] == ["chem/ann", "p1/ben", "p2/cy"]


def test_plan_looks_up_only_the_first_of_many_new_members(monkeypatch):
    asked, crowd = [], {f"u{number:04}" for number in range(2000)}
    monkeypatch.setattr(following, "_is_user", lambda name: asked.append(name) or name != "u0001")
    answer = Answer({"chemists": crowd | {"ann"}}, crowd | USERS)
    members = Follower(TABLE, LIVE, {}, answer, (), most_lookups=3).follow().database["member"]
    assert asked == ["u0000", "u0001", "u0002"]
    assert {user for user in crowd if f"chem/{user}" not in members} == {"u0001"}


@pytest.mark.parametrize("members", [None, {}, {"chemists": {"ann"}, "p1": set()}])
def test_failed_or_empty_answer_removes_nobody(members):
    assert follow(members).database["member"].keys() == LIVE["member"].keys()


def test_empty_group_is_believed_when_the_admin_says_so_or_its_people_have_left():
    members = {"chemists": {"ann"}, "p1": set()}
    assert [*follow(members, trusts_empty=True).database["member"]] == ["chem/ann"]
    assert [*follow(members, admitted={"ann"}).database["member"]] == ["chem/ann"]


def test_name_that_slurm_cannot_take_gets_a_note_and_no_account():
    followed = follow({"chemists": {"ann"}, "p1": {"ann"}, "p 2' x": {"cy"}})
    assert ([*followed.database["account"]], len(followed.notes)) == (["chem", "p1"], 1)


@given(
    st.dictionaries(st.sampled_from(["chemists", "p1"]), st.sets(st.sampled_from(sorted(USERS)))),
    st.sets(st.sampled_from([*LIVE["member"]])),
)
def test_member_with_a_job_is_never_removed(members, staying):
    after = follow(members, staying=staying, trusts_empty=True).database["member"]
    for name in staying:
        account, user = name.split("/")
        assert after[name] == ({} if user in members.get(account.replace("chem", "chemists"), ()) else CLOSED)


def test_active_directorys_nested_and_primary_groups_count_and_closed_accounts_do_not(monkeypatch):
    more = {
        "Ann": "accountExpires: 9223372036854775807",
        "off": "userAccountControl: 514",
        "old": "accountExpires: 5",
    }
    people = "".join(PERSON(*each) for each in (more | {"a b": ""}).items())
    monkeypatch.setattr(
        groups, "search", lambda _, wanted, *__: read_ldif(GROUPS if "=group" in wanted else people)
    )
    answer = groups._from_active_directory({"allow": ["hpc"]}, {"hpc"}, ("p*",))
    assert answer == Answer({"hpc": {"ann"}, "p1": {"ann"}}, {"ann"}, {"p1": "ann"})


def test_name_stays_text_in_a_filter():
    assert escaped("a*)(b\\") == r"a\2a\29\28b\5c"


def test_group_whose_list_comes_in_pieces_is_read_by_its_members(monkeypatch):
    """A stand-in for Microsoft's server, which gives 1,500 values of an attribute at a time."""
    group = "dn: CN=all\nsAMAccountName: all\nmember;range=0-1499: CN=a"
    answers = {
        "(&(objectClass=group)(|(sAMAccountName=all)))": group,
        "(&(objectClass=user)(|(memberOf=cn=all)))": "dn: CN=z\nsAMAccountName: Zoe\nmemberOf: CN=all",
    }
    monkeypatch.setattr(groups, "search", lambda _, wanted, *names: read_ldif(answers.get(wanted, "")))
    monkeypatch.setattr(groups, "read_record", lambda _: {"domain": "ad.example.org", "allow": ["all"]})
    assert groups.query.__wrapped__(("all",), ()).members == {"all": {"zoe"}}
