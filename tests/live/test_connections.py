"""How a server is reached: proxies and certificates."""

import os
import shutil
import socket
import ssl
import subprocess
import threading

import pytest

pytest.importorskip("tests.live.running", reason="needs the extra live")

from benchmarks.live.servers import free_port  # noqa: E402
from river_sonar.servers.endpoints import Endpoint  # noqa: E402
from river_sonar.servers.http import HttpClient  # noqa: E402
from river_sonar.servers.problems import LiveError, Problems  # noqa: E402
from river_sonar.servers.proxies import proxy_for  # noqa: E402
from river_sonar.servers.tls import tls_context  # noqa: E402
from river_sonar.sources.messages import MessageParser  # noqa: E402
from river_sonar.sources.mqtt import MqttSource  # noqa: E402
from tests.live.running import Receiver  # noqa: E402


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def post(url, *tls):
    endpoint = Endpoint.of("Webhook", url, "http", tls_context(*tls))
    return HttpClient(endpoint, 10, 1_000).post("").status


@pytest.mark.parametrize("variable, scheme", [("http_proxy", "http"), ("ALL_PROXY", "socks5")])
def test_loopback_is_reached_without_the_proxy(receiver, monkeypatch, variable, scheme):
    monkeypatch.setenv(variable, f"{scheme}://127.0.0.1:{free_port()}")
    monkeypatch.setenv("NO_PROXY", "fd00::/8")
    assert post(receiver.url) == post(receiver.url.replace("127.0.0.1", "localhost")) == 200


def test_another_host_is_reached_through_the_proxy(receiver, monkeypatch):
    monkeypatch.setenv("http_proxy", receiver.url)
    assert post("http://hooks.test/a") == 200 and receiver.paths == ["http://hooks.test/a"]


@pytest.mark.parametrize("speaks_socks", [True, False])
def test_a_socks_proxy_is_used_or_its_failure_is_named(monkeypatch, cleanup, speaks_socks):
    listener, asked = socket.create_server(("127.0.0.1", 0)), []
    cleanup(listener.close)
    replies = [b"\5\0", b"\5\0\0\1" + bytes(6), b"HTTP/1.1 204 OK\r\n\r\n"]

    def serve():
        with listener.accept()[0] as link:
            for reply in replies if speaks_socks else [b"what?"]:
                asked.append(link.recv(1_000))
                link.sendall(reply)
            link.recv(1_000)

    threading.Thread(target=serve, daemon=True).start()
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{listener.getsockname()[1]}")
    if speaks_socks:
        assert post("http://hooks.test") == 204 and b"hooks.test" in asked[1]
    else:
        with pytest.raises(LiveError, match="cannot be reached through the proxy"):
            post("http://hooks.test")


@pytest.mark.parametrize("proxy", ["socks4://me:hush@127.0.0.1:1", "http://me:hush@127.0.0.1:x"])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(monkeypatch, proxy):
    monkeypatch.setenv("all_proxy", proxy)
    with pytest.raises(LiveError, match="all_proxy must be") as refusal:
        post("http://hooks.test")
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize(
    "direct, proxied",
    [
        ("fd00::7", "2001:db8::1"),
        ("10.1.2.3", "192.0.2.1"),
        ("a.corp.test", "acorp.test"),
        ("same.test", "other.test"),
        ("2001:db8::2", "2001:db8::3"),
        ("::1", "localhost.test"),
        ("::ffff:127.0.0.9", "127.test"),
    ],
)
def test_no_proxy_takes_domains_addresses_ranges_and_ports(monkeypatch, direct, proxied):
    monkeypatch.setenv("https_proxy", "127.0.0.1:1")
    exceptions = "fd00::/8, 10.0.0.0/8,.corp.test,same.test:443,other.test:1,[2001:db8::2]:443"
    monkeypatch.setenv("NO_PROXY", exceptions)
    assert proxy_for("https", direct, 443) is None
    assert proxy_for("https", proxied, 443) == "http://127.0.0.1:1"


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """Paths of an authority's, a server's and a client's files, made as mosquitto-tls(7) says."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    folder = tmp_path_factory.mktemp("certificates")
    new = "req -new -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    sign = "x509 -req -CA ca.crt -CAkey ca.key -CAcreateserial"
    for command in [
        f"{new} -x509 -extensions v3_ca -nodes -keyout ca.key -out ca.crt -subj /CN=authority",
        f"{new} -nodes -keyout server.key -out server.csr -subj /CN=localhost",
        f"{new} -passout pass:hush -keyout client.key -out client.csr -subj /CN=sonar",
        f"{sign} -in server.csr -out server.crt",
        f"{sign} -in client.csr -out client.crt",
    ]:
        subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
    return lambda *names: [str(folder / name) for name in names]


def test_a_server_s_certificate_is_verified_and_a_refusal_has_advice(pem, cleanup):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*pem("server.crt", "server.key"))
    receiver = Receiver(context)
    cleanup(receiver.close)
    url = receiver.url.replace("127.0.0.1", "localhost")
    with pytest.raises(LiveError, match="CERTIFICATE_VERIFY_FAILED.* as --ca-file"):
        post(url)
    with pytest.raises(LiveError, match="CERTIFICATE_VERIFY_FAILED.* The host in the URL"):
        post(receiver.url, *pem("ca.crt"))
    assert post(url, *pem("ca.crt")) == 200


def test_a_broker_can_ask_for_a_client_certificate(pem, broker, monkeypatch, cleanup):
    files = pem("ca.crt", "server.crt", "server.key")
    broker.settings += "\ncafile {}\ncertfile {}\nkeyfile {}".format(*files)
    broker.settings += "\nrequire_certificate true"
    url = f"mqtts://localhost:{broker.start().port}"

    def connect(*names):
        endpoint = Endpoint.of("MQTT", url, "mqtt", tls_context(*pem(*names)))
        problems = Problems(print)
        parser = MessageParser([], problems)
        source = MqttSource(endpoint, ["#"], parser, problems)
        cleanup(source.close)
        source.start()

    with pytest.raises(LiveError, match="check --client-cert"):
        connect("ca.crt")
    with pytest.raises(LiveError, match="set RIVER_SONAR_CLIENT_KEY_PASSWORD"):
        connect("ca.crt", "client.crt", "client.key")
    monkeypatch.setenv("RIVER_SONAR_CLIENT_KEY_PASSWORD", "hush")
    connect("ca.crt", "client.crt", "client.key")
