"""Source files from the portal's form, compiled and run with the real toolchains."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import motley.software
from in_lab import as_alice, job_field, on
from motley.model.catalogue import catalogue
from portal import visitors
from web_apps import LISTENING, cell, in_new_tab, new_notebook, start

EXAMPLES = Path(motley.software.__file__).with_name("examples")
FORTRAN = """program p
use omp_lib
!$omp parallel
print '(a,i0)', 'of ', omp_get_num_threads()
!$omp end parallel
end"""


def example(name):
    return re.search(r"(?s)<<'SOURCE'\n(.*)\nSOURCE", (EXAMPLES / f"{name}.sh").read_text())[1]


@pytest.mark.parametrize(
    ("fields", "file", "source", "said"),
    [
        (
            {"kind": "mpi", "nodes": "2", "tasks": "2", "partition": "cpu"},
            "a.c",
            example("mpi"),
            "world of 2, sum 3",
        ),
        ({"kind": "openmp", "cores": "2", "arch": "aarch64"}, "a.c", example("openmp"), "thread 1 of 2"),
        ({"kind": "openmp", "cores": "2"}, "a.F90", FORTRAN, "of 2"),
        ({"kind": "sycl", "cores": "2"}, "a.cpp", example("sycl"), "sum 500500"),
        ({"kind": "mpi"}, "a.c", "int main( {", "error"),
        ({"cores": "2"}, "a.py", example("data"), "slope 3.00"),
    ],
    ids=["mpi", "openmp-arm", "fortran", "sycl", "broken", "python"],
)
def test_uploaded_source_is_compiled_and_run(fields, file, source, said):
    with visitors("alice") as people:
        page = (alice := people["alice"]).page
        page.goto("/submit")
        alice.fill(**fields)
        if file == "a.py":
            alice.fill(module=page.locator("#module option[value^=data]").get_attribute("value"))
        page.set_input_files("#file", {"name": file, "mimeType": "text/plain", "buffer": source.encode()})
        expect(page.locator("#source")).to_have_value(source)
        alice.press("Submit")
        expect(page.locator("#output")).to_contain_text(said, timeout=240_000)
        expect(page.locator("h1 .state")).to_have_text(
            "failed" if said == "error" else "completed", timeout=60_000
        )


@pytest.mark.parametrize(
    ("module", "package"), [("data", "sklearn"), ("pytorch", "torch"), ("tensorflow", "tensorflow")]
)
def test_python_environment_is_a_kernel(module, package, work):
    name = f"{module}/{catalogue()[module].version}"
    with visitors("alice") as people, in_new_tab(alice := people["alice"]):
        job = start(alice, name="jupyterlab", partition="cpu", module=name)
        try:
            new_notebook(page := alice.page, work, f"Python 3 ({name})")
            cell(
                page,
                f"import {package}, sys; print('in', sys.executable)",
                f"in /apps/commands/{name}/python",
            )
            cell(page, "!squeue --noheader --job=$SLURM_JOB_ID --format='job %j'", "job jupyterlab")
            cell(page, "import matplotlib.pyplot as plot; plot.plot([1, 2]);")
            expect(page.locator(".jp-OutputArea img")).to_be_visible()
            assert on(job_field(job, "NodeList"), LISTENING) == ""

            cell(page, "import time; print('from', 1 + 1); time.sleep(999)", "from 2")
            page.locator("[data-command='notebook:interrupt-kernel']").click()
            expect(page.locator(".jp-OutputArea-output").last).to_contain_text("KeyboardInterrupt")
            new_notebook(page, work, name)
            cell(page, f"import {package}; print('by', 'name')", "by name")
        finally:
            as_alice(f"scancel {job}")
