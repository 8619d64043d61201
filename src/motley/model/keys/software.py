"""Applications, ready environments and oneAPI."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainValidator

from motley.model import values as v
from motley.model.hostlist import Hostlist
from motley.model.keys.section import Section

Command = Annotated[str, v.matching(r"\w[\w.+-]{0,62}", "a command's name", "give the name alone, like lmp")]
Label = Annotated[str, v.matching(r"(?!default$)\w[\w.+-]{0,62}", "a version", "write it like 2.1"), v.SCALAR]
Variable = Annotated[str, v.matching(r"[A-Za-z_]\w*", "a variable's name", "use letters and _")]
Requirement = Annotated[
    str, v.matching(r"\w[\w.,;=<>!~*+\[\]' -]*", "a requirement", "write it like numpy==2.2.4")
]
Pin = Annotated[
    str,
    v.matching(r"\w[\w.-]*(==[\w.+!]+|=[\w.+!]+=[\w.+]+)", "an exact version", "write it like numpy==2.2.4"),
]
Reference = Annotated[
    str, v.matching(r"(docker|oras)://\w[\w.:/@-]*", "a reference", "write it like docker://host/name:tag")
]


class Check(Section):
    run: Annotated[str, PlainValidator(v.text_of), v.schema("string")]
    """A shell script. It runs in the image, in an empty folder, without root, and stops at an error."""
    expect: v.Text
    """The text that the script must print."""


class Supplied(Section):
    file: v.Text
    """A file on the admin's machine, relative to the site folder."""
    sha256: v.Sha256
    """The file's checksum."""
    arch: v.Arch | None = None
    """The architecture that it runs on. Default: any."""


class Cuda(Section):
    check: Check
    """A test that must compute on a GPU. `verify` runs it in a job."""
    pip: v.Several[Requirement] = ()
    """Wheels that take the place of the application's `pip`. Default: the same."""
    architectures: v.Words[v.Arch] = ("x86_64",)
    """The architectures that have a CUDA build."""


class Application(Section):
    version: Label | None = None
    """The module's version."""
    version_of: v.Words[v.Package] = ()
    """The package or wheel whose version it must be, or none. Default: one named like it or a command."""
    default: bool = False
    """True: `module load` gives this version if none is named. Default: the first listed."""
    summary: v.Text = ""
    """What `module whatis` says."""
    architectures: v.Words[v.Arch] = ()
    """The architectures to build for. Default: every one that the cluster has."""
    packages: v.Words[v.Package] = ()
    """Build the image from these Debian packages."""
    os: v.Debian = "debian13"
    """With `packages`: the Debian release that they come from."""
    unpack_only: bool = False
    """With `packages`: run none of their set-up scripts. Quick and small, for simple programs."""
    pip: v.Several[Requirement] = ()
    """With `packages`: wheels to add."""
    conda: v.Several[Requirement] = ()
    """With `packages`: conda-forge's packages, in /opt/conda, whose bin is on PATH."""
    cuda: Cuda | None = None
    """With `packages`: the build for an architecture that has NVIDIA nodes."""
    archive: v.Several[Supplied] = ()
    """With `packages`: a tar or zip file, unpacked to /opt/NAME, which is on PATH with its bin."""
    definition: v.Text | None = None
    """Build the image from this definition file in the site folder."""
    files: v.Words[v.Text] = ()
    """With `definition`: the files in the site folder that it names."""
    registry: Reference | None = None
    """Pull the image from this registry reference."""
    sif: v.Several[Supplied] = ()
    """Use these ready images, one for each `arch`."""
    commands: v.Words[Command] = ()
    """The commands that the module puts on PATH. It also adds NAME-exec, which runs any other."""
    environment: dict[Variable, v.Text] = {}
    """Environment variables for its commands."""
    check: Check | None = None
    """A test that an image must pass before it is published."""

    @property
    def is_python(self) -> bool:
        return not {"python", "python3"}.isdisjoint(self.commands)


class Oneapi(Section):
    accept_licence: bool = False
    """True says that the site accepts Intel's licences for oneAPI."""
    source: v.Choice[Literal["packages", "repository", "installer"]] = "packages"
    """packages (from PyPI and conda-forge), repository (Intel's, in `repositories.extra`), or installer."""
    version: Label | None = None
    """With repository or installer: the modules' version."""
    packages: v.Words[v.Package] = ()
    """With repository. Default: the newest C, C++ and Fortran compilers, MKL, MPI and TBB."""
    installers: v.Several[Supplied] = ()
    """With installer: Intel's offline installers, run in this order."""


class Apptainer(Section):
    install: v.Choice[Literal["conda-forge", "packages", "none"]] = "conda-forge"
    """conda-forge (by way of the admin's machine), packages (from `repositories.extra`), or none."""
    version: v.Version = "1.4.5"
    """With conda-forge: Apptainer's version."""


class Wanted(Section):
    """What a recipe takes from PyPI or conda-forge."""

    source: v.Choice[Literal["pypi", "conda"]]
    arch: v.Arch
    python: v.Text = ""
    requirements: tuple[Requirement, ...]


class Lock(Section):
    wanted: Wanted
    packages: tuple[Pin, ...] = ()


class LockFile(Section):
    format: v.Number
    locks: tuple[Lock, ...] = ()


def by_name(value: Any) -> Any:
    """A list of names stands for Motley's ready entries of those names."""
    names = v.split_words(value)
    is_names = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return {name.strip(): None for name in names} if is_names else value


class Software(Section):
    path: v.HostPath
    """The software tree: a folder on a share that login and compute nodes mount."""
    uid: v.Id = 64032
    """The uid and gid of motley-software, the user that owns the tree."""
    applications: Annotated[
        dict[v.Name, v.Several[Application]],
        BeforeValidator(by_name),
        Field(json_schema_extra={"type": ["object", "array", "string"]}),
    ] = {}
    """Applications by name; a list gives several versions. A name in the catalogue needs no keys."""
    environments: v.Words[v.Choice[Literal["mpi", "openmp", "pytorch", "tensorflow", "data"]]] = ()
    """mpi, openmp, pytorch, tensorflow or data."""
    oneapi: Oneapi | None = None
    """Intel's compilers and libraries, for x86_64."""
    builders: v.Hosts = Hostlist()
    """Build hosts, which emulate other architectures. Default: a login or compute node per architecture."""
    binds: v.Words[v.HostPath] = ()
    """Folders to bind into images, besides the shares, Lustre, the home and the working folder."""
    apptainer: Apptainer = Apptainer()
    """How Apptainer is installed."""

    @property
    def has_toolchain(self) -> bool:
        return bool(self.oneapi or {"mpi", "openmp"}.intersection(self.environments))
