"""apt is real. A container cannot load Lustre, so its packages and modprobe are the lab's stand-ins."""


def test_modules_fit_the_running_kernel_and_load(host):
    assert host.check_output("modinfo --field version lustre") == "2.17.0"
    host.check_output("modprobe lnet && lnetctl lnet configure")


def test_version_that_no_source_has_is_refused_and_the_old_one_stays(host, rerun):
    output = rerun(fails=True, lustre_client_version="2.15")
    assert "no source offers lustre-client-utils 2.15, only 2.17.0-1" in output
    assert host.package("lustre-client-utils").version == "2.17.0-1"
