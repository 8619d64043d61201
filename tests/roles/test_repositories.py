"""The real apt installs through the lab's proxy, which is the host's only way out."""


def test_packages_come_from_the_distribution_and_from_the_sites_folder(host):
    host.check_output("apt-get update --error-on=any && apt-get --yes install hello our-tool")
    assert host.check_output("our-tool && hello") == "Hello, world!"
