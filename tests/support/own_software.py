"""Applications that a test adds to the lab's software tree, and a wheel for users to install."""

import hashlib
import shutil
import zipfile

from motley.lab.places import STATE

TREE = STATE / "shared/apps"
HOME = STATE / "shared/home/alice"
ANY_SHELL = {"run": "echo $((6 * 7))", "expect": "42"}


class OwnSoftware:
    def __init__(self, draft):
        self.draft, self.names = draft, set()
        stated = draft.data["software"]["applications"]
        self._labs = {name: {} for name in stated}

    def set(self, **applications):
        """The site lists these, besides the lab's."""
        self.names.update(applications)
        self.draft.data["software"]["applications"] = self._labs | applications

    def build(self, status=0, **applications):
        """Builds these alone. Gives each build's error, or else its status."""
        self.set(**applications)
        report = self.draft.report("software.build", status=status, flags=["--only", ",".join(applications)])
        return [each["message"] or each["status"] for each in report["builds"]]

    def remove(self):
        for folder in (folder for name in self.names for folder in TREE.glob(f"*/{name}")):
            shutil.rmtree(folder)


def supplied(file, **more):
    return {"file": str(file), "sha256": hashlib.sha256(file.read_bytes()).hexdigest(), **more}


def from_sif(version, arch="x86_64", built_for=None, **more):
    """The lab's bwa, under another name."""
    sifs = [supplied(TREE / f"images/bwa/0.7.18/{built_for or each}.sif", arch=each) for each in arch.split()]
    return {"version": version, "sif": sifs, "commands": ["bwa"], "check": ANY_SHELL, **more}


def write_wheel(folder, name, platform="any"):
    """Its command, of the same name, prints the Python that runs it."""
    tag, about = f"py3-none-{platform}", f"{name}-1.dist-info"
    files = {
        f"{name}.py": "import sys\ndef main(): print(sys.executable)\n",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        f"{about}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{about}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        f"{about}/RECORD": "",
    }
    with zipfile.ZipFile(folder / f"{name}-1-{tag}.whl", "w") as wheel:
        for member, text in files.items():
            wheel.writestr(member, text)
