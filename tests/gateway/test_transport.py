import contextlib
import socket
import ssl
import subprocess
import threading

import pytest

from supervisor.errors import SuperviseError
from supervisor.gateway.front import Gateway
from supervisor.gateway.network import Network
from tests.gateway.provider import Provider, answer, ask, error
from tests.gateway.rig import Rig, url


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert "
        "-subj /CN=provider -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert", folder / "key")
    return context, {"SSL_CERT_FILE": str(folder / "cert")}


def test_an_untrusted_certificate_gets_no_request(rig, certificate):
    rig = rig(tls=certificate[0])
    assert rig.ask().status == 502
    traffic = rig.lane.close()
    assert "is not trusted" in traffic.failure
    assert (rig.lane.halt.kind, traffic.requests, rig.provider.requests) == ("unreachable", 1, [])


def test_a_provider_that_wants_a_client_certificate_is_beyond_the_gateway(rig, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file := certificate[1]["SSL_CERT_FILE"], file.removesuffix("cert") + "key")
    context.load_verify_locations(file)
    context.verify_mode = ssl.CERT_REQUIRED
    rig = rig(tls=context, environ=certificate[1])
    assert (rig.ask().status, rig.lane.halt.kind) == (502, "unreachable")


def test_each_lane_has_its_own_proxy_and_certificates(rig, certificate):
    rig = rig(tls=certificate[0])
    with Provider(tunnel) as proxy:
        own = rig.another(environ=certificate[1] | {"HTTPS_PROXY": proxy.url})
        assert (ask(url(own)).status, rig.ask().status, len(proxy.requests)) == (200, 502, 1)
    assert ("NO_PROXY" in own.variables, "NO_PROXY" in rig.lane.variables) == (True, False)


@pytest.mark.parametrize(
    ("entry", "host", "is_exempt"),
    [
        *(
            (it, "api.corp.test", True)
            for it in ("*", "corp.test", ".corp.test", "a, *.CORP.test", "corp.test:443")
        ),
        *((it, "api.corp.test", False) for it in ("", "orp.test", "corp.test:80", ".", "10.0.0.0/8")),
        ("10.0.0.0/8", "10.1.2.3:8443", True),
        ("::1", "[::1]:8443", True),
    ],
)
def test_each_spelling_of_no_proxy_is_known(entry, host, is_exempt):
    network = Network.of({"https_proxy": "proxy.test:3128", "NO_PROXY": entry})
    assert network.proxy_for("https", host) == (None if is_exempt else "http://proxy.test:3128")


def tunnel(request):
    def pump(source, sink):
        with contextlib.suppress(OSError):  # either end may hang up
            while data := source.recv(65536):
                sink.sendall(data)

    with socket.create_connection(("127.0.0.1", int(request.path.split(":")[1]))) as far:
        request.head(200, {})
        back = threading.Thread(target=pump, args=(far, request.connection), daemon=True)
        back.start()
        pump(request.connection, far)
        far.shutdown(socket.SHUT_RDWR)
        back.join()


def test_tls_through_the_users_proxy(rig, certificate):
    with Provider(tunnel) as proxy:
        environ = {"HTTPS_PROXY": f"http://me:pw@127.0.0.1:{proxy.port}", "no_proxy": "corp.test"}
        rig = rig(tls=certificate[0], environ=certificate[1] | environ)
        assert rig.ask().status == 200
    [(_, outer, _)], [(_, inner, _)] = proxy.requests, rig.provider.requests
    assert (outer["proxy-authorization"], outer["x-api-key"]) == ("Basic bWU6cHc=", None)
    assert (inner["proxy-authorization"], inner["x-api-key"]) == (None, "dummy")
    assert rig.lane.variables["NO_PROXY"] == rig.lane.variables["no_proxy"] == "corp.test,127.0.0.1"


@pytest.mark.parametrize("exempt", ["", "127.0.0.1"])
def test_no_proxy_is_honoured(rig, exempt):
    with Provider() as proxy:
        rig = rig(environ={"http_proxy": proxy.url, "NO_PROXY": exempt})
        assert rig.ask().status == 200
    assert (len(proxy.requests), len(rig.provider.requests)) == ((0, 1) if exempt else (1, 0))


def test_no_credential_or_cookie_is_added(rig, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password pw\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    rig = rig(error(500, headers={"set-cookie": "a=b"}))
    rig.ask(headers={"anthropic-beta": "x"})
    sent = {name.lower() for name in rig.provider.requests[1][1]}
    assert sent == {"host", "x-api-key", "anthropic-beta", "accept-encoding", "content-length"}


def test_requests_stay_below_the_upstreams_prefix():
    with Provider() as provider:
        rig = Rig(provider, environ={"OPENAI_BASE_URL": f"{provider.url}/team/api/?version=1"})
        base = rig.lane.variables["OPENAI_BASE_URL"]
        assert base.endswith("/v1")
        assert ask(f"{base}/responses?a=%2F").status == 200
        for path in ("/../x", "/%2e%2E/x", "/a/..%2f..%2fx", "/%252e%252e/x", "/..;/x", "/..\\x", "@x", "x"):
            assert ask(base + path).status == 404
        assert ask(base.replace("/openai", "0/openai") + "/responses").status == 404
        assert (
            ask(f"{base}/responses", b"", {"upgrade": "websocket", "connection": "upgrade"}, "GET").status
            == 426
        )
        rig.gateway.close()
    assert [path for path, *_ in provider.requests] == ["/team/api/responses?version=1&a=%2F"]


def test_a_redirect_is_followed_only_within_the_upstreams_host(rig):
    with Provider() as elsewhere:
        rig = rig(
            error(308, headers={"location": "/new/v1/messages"}),
            answer(),
            error(307, headers={"location": elsewhere.url}),
        )
        assert rig.ask().status == 200
        got = rig.ask()
    assert (got.status, got.getheader("location"), elsewhere.requests) == (307, elsewhere.url, [])
    assert [path for path, *_ in rig.provider.requests][:2] == ["/v1/messages", "/new/v1/messages"]
    assert rig.lane.close().unmetered == 1


@pytest.mark.parametrize(
    "value", ["localhost:80", "ftp://me:secret@host", "http://", "http://h:x", "http://a b"]
)
def test_a_bad_upstream_is_named_but_not_shown(value):
    with pytest.raises(SuperviseError, match=r"^OPENAI_BASE_URL is not an http or https URL$"):
        Gateway("pace", {"OPENAI_BASE_URL": value}, print)
