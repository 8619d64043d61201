"""Where hosts get their packages."""

from motley.model import values as v
from motley.model.keys.section import Section

# The key with which a bundle signs the indexes of unsigned repositories.
BUNDLE_KEY = "packages/signing-key.asc"


class Repository(Section):
    url: v.RepositoryUrl
    """http, https, or file:/path on each host."""
    suite: v.Suite = "./"
    """The suite, for apt. The default is a flat folder of packages."""
    components: v.Words[v.Name] = ()
    """With `suite`: its components, like main."""
    key: v.Text | None = None
    """The signing key in the site folder, as .asc or (for apt) .gpg. A file: URL needs none."""
    unsigned: bool = False
    """True, in place of `key`: signatures are not checked. Only for an https or file: URL."""
    os: v.Words[v.System] = ()
    """The systems that it is for. Default: those with the package format of the site's `os`."""
    arch: v.Arch | None = None
    """The architecture that it is for. Default: any."""


class Mirrors(Section):
    mirror: v.Url | None = None
    """A mirror that replaces the distribution's sources."""
    security_mirror: v.Url | None = None
    """With `mirror`, for Debian: where security updates come from."""
    arm_mirror: v.Url | None = None
    """With `mirror`, for Ubuntu: the mirror of ubuntu-ports, which has the ARM packages."""


class Repositories(Mirrors):
    """Also takes the keys of a `by_os` entry, for the distribution of the site's `os`."""

    proxy: v.Url | None = None
    """An HTTP proxy for the hosts' package manager."""
    by_os: dict[v.System, Mirrors] = {}
    """The mirrors of other systems."""
    extra: dict[v.Name, Repository] = {}
    """Further sources by name, such as a vendor's Lustre or OFED."""
    epel: bool = True
    """False: EPEL and CRB are left to the site. An entry `epel` of `extra` replaces epel-release."""
    bundle: v.Text | None = None
    """A folder that `bundle` fills. Nothing then comes from the internet; it is served at `proxy`."""
