"""How users sign in to the portal."""

import re

from motley.model.errors import Errors
from motley.model.keys.sign_in import Oidc
from motley.model.rules.site_files import check_is_public, text_in_site
from motley.model.site import Host, Site

AT = ("portal", "sign_in")
OIDC = (*AT, "oidc")
JUMP = re.compile(r"\b(?:success|default)=([0-9]{1,9})\b")


def check(site: Site, errors: Errors) -> None:
    sign_in = site.description.portal.sign_in
    if errors.is_damaged(*AT):
        return
    if sign_in.oidc:
        _check_oidc(site, sign_in.oidc, errors)
    elif not sign_in.passwords:
        errors.add((*AT, "passwords"), "nobody could sign in", "add `oidc`, or remove this")
    for key, lines in (("pam_before", sign_in.pam_before), ("pam_after", sign_in.pam_after)):
        if not sign_in.passwords and any(line.lstrip("-").startswith("auth") for line in lines):
            hint = "have the provider ask for the second factor"
            errors.warn((*AT, key), "auth lines have no effect without passwords", hint)
        for index, line in enumerate(lines):
            if re.search(r"\bpam_oath\.so", line) and not all(map(_has_oath, site.with_role("portal"))):
                problem = "if the portal's host lacks pam_oath, nobody can sign in"
                errors.warn((*AT, key, index), problem, "add libpam-oath or pam_oath to its `packages`")
            following = sum(
                each.split()[0].lstrip("-") == line.split()[0].lstrip("-") for each in lines[index + 1 :]
            )
            if key == "pam_after" and any(int(count) > following for count in JUMP.findall(line)):
                problem = "it skips more lines than follow, so PAM would refuse those users"
                errors.add((*AT, key, index), problem, "put it before the lines that it is to skip")
            if key == "pam_before" and re.match(r"-?auth +(sufficient|\[[^]]*success=done)", line):
                problem = "whoever passes this line needs no password"
                errors.warn((*AT, key, index), problem, "for a second factor, write `required`")


def _has_oath(host: Host) -> bool:
    return not {"libpam-oath", "pam_oath"}.isdisjoint(host.profile.settings.packages)


def _check_oidc(site: Site, oidc: Oidc, errors: Errors) -> None:
    if "openid" not in oidc.scopes:
        errors.add((*OIDC, "scopes"), "the provider would send no ID token", "add openid")
    if oidc.claim == "email" and not oidc.domain:
        errors.add((*OIDC, "claim"), "an address is not an account's name", "add `domain`")
    if oidc.ca_file and (text := text_in_site(site, oidc.ca_file, (*OIDC, "ca_file"), errors)) is not None:
        check_is_public(text, (*OIDC, "ca_file"), errors)
        if "-----BEGIN CERTIFICATE-----" not in text:
            errors.add((*OIDC, "ca_file"), f"{oidc.ca_file} holds no certificate", "save it as PEM")
