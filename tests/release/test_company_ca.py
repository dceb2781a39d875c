"""The gateway trusts a company's CA on each Python, as the agents do."""

import subprocess

import pytest

from tests.gateway.certificates import company_certificates
from tests.gateway.provider import Provider
from tests.harness import PROJECT
from tests.release.pythons import python

SHAKE_HANDS = """
import socket, sys
sys.path.insert(0, sys.argv[1])
from supervisor.gateway.network import Network
trust = Network.of({"NODE_EXTRA_CA_CERTS": sys.argv[2]}).trust()
trust.wrap_socket(socket.create_connection(("127.0.0.1", int(sys.argv[3]))), server_hostname="127.0.0.1")
"""


@pytest.mark.parametrize("version", ["3.11", "3.13"])
def test_a_ca_without_a_key_usage_is_trusted_once_it_is_named(tmp_path, version):
    context, authority = company_certificates(tmp_path)
    with Provider(tls=context) as provider:
        for named, status in ((authority, 0), ("", 1)):
            argv = [python(version), "-I", "-B", "-c", SHAKE_HANDS, PROJECT, named, str(provider.port)]
            done = subprocess.run(argv, capture_output=True, text=True)
            assert done.returncode == status, done.stderr
