"""The project's own tests."""

from invoke.exceptions import Exit

from motley.commands.common import FAILED, command, names_in, say
from motley.model.errors import BadInput


@command(
    "test",
    quick="Lint, types and unit tests only: no containers.",
    long="Also the slow tests that CI leaves out.",
    only="Only these subjects, like portal,keys. An unknown name lists them. The lab is left up.",
    role="Only these roles, like munge,chrony, or all: each README's play, in a bare container.",
    image="Only one scenario, on hosts from this container image, like rockylinux:9.",
)
def run_tests(
    quick: bool = False,
    long: bool = False,
    only: str | None = None,
    role: str | None = None,
    image: str | None = None,
) -> None:
    """Run lint, types and unit tests, then the molecule scenarios on the lab."""
    from motley.lab.suite import run_suite

    if quick and image:
        raise BadInput("--quick starts no container, so it takes no --image")
    if only and (quick or image):
        raise BadInput("--only names all that is run, so it takes no --quick or --image")
    if role and (quick or image or only):
        raise BadInput("--role names all that is run, so it takes no --quick, --only or --image")
    if not run_suite(quick, say, long, image, names_in(only), names_in(role)):
        raise Exit(code=FAILED)
