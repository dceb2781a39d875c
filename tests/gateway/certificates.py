"""A company's own CA, as many are made: with no key usage, which Python 3.13 refuses by default."""

import ssl
import subprocess

_NEW = "openssl req -x509 -newkey rsa:2048 -nodes -days 2"
_COMMANDS = (
    f"{_NEW} -keyout ca.key -out ca.pem -subj /CN=company",
    f"{_NEW} -keyout provider.key -out provider.pem -subj /CN=provider -CA ca.pem -CAkey ca.key"
    " -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1,DNS:provider.test",
)


def company_certificates(folder):
    """A provider's TLS context, and the file of the CA that vouches for it."""
    for command in _COMMANDS:
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "provider.pem", folder / "provider.key")
    return context, str(folder / "ca.pem")
