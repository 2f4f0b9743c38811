"""Runs inside the sandbox: does the named deeds, and prints what came of each as JSON."""

import contextlib
import http.client
import json
import os
import random
import smtplib
import socket
import ssl
import subprocess
import sys
import threading
import urllib.request

MIB = 1024 * 1024
PORT = int(os.environ.get("HOST_PORT", "0"))
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(url, body=None, opener=None, **headers):
    request = urllib.request.Request(url, body, headers)
    with (opener or urllib.request.build_opener()).open(request, timeout=60) as reply:
        return reply.read().decode()


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, check=False, **options)
    return done.stdout or done.stderr


def rest_of(connection):
    return b"".join(iter(lambda: connection.recv(65536), b"")).decode("latin-1")


def send(host, port, data):
    with socket.create_connection((host, port), 60) as connection:
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        return rest_of(connection)


def proxy():
    host, port = os.environ["http_proxy"].removeprefix("http://").split(":")
    return host, int(port)


def secure(host, port=443, name=None):
    context = ssl.create_default_context()
    context.verify_flags |= ssl.VERIFY_X509_STRICT  # the default from Python 3.13
    context.set_alpn_protocols(["h2", "http/1.1"])
    plain = socket.create_connection((host, port), 60)
    return context.wrap_socket(plain, server_hostname=name or host)


def question(name):
    labels = b"".join(bytes([len(label)]) + label for label in name.split(b"."))
    return b"\x12\x34\x01\0\0\x01" + bytes(6) + labels + b"\0\0\x01\0\x01"


def datagram(host, port, data, *, wait=False):
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM) as s:
        s.settimeout(60)
        s.connect((host, port))
        s.send(data)
        return s.recv(512).hex() if wait else None


def urllib_by_proxy():
    return [
        fetch(f"{scheme}://{scheme}.urllib.test/v1/send?to=a", b"parcel", Authorization="Key k")
        for scheme in ("http", "https")
    ]


def page():
    return fetch("https://page.test/about", opener=direct)


def node():
    code = "fetch('https://node.test/v1',{method:'POST',body:'parcel'}).then(r=>r.text())"
    return run("node", "-e", code + ".then(console.log)")


def curl():
    return [
        run("curl", "-sS", "https://curl.test/v1", "-d", "parcel"),
        run("curl", "-sS", "https://bare-env.test/v1", "-d", "parcel", env={}),
    ]


def certificate():
    with secure("strict.test") as connection:
        connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
        return [connection.getpeercert(), connection.selected_alpn_protocol(), rest_of(connection)]


def literal():
    hosts = ("192.0.2.1", "192.0.2.2:8443", "odd.test:8080")
    return [fetch(f"https://{host}/v1", b"parcel", direct) for host in hosts]


def ipv6():
    datagram("2001:db8::2", 4000, b"parcel")
    return fetch("https://[2001:db8::1]:8443/v1", b"parcel", direct)


def disguised():
    with secure("real.test", name="claimed.test") as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nHost: claimed.test\r\nConnection: close\r\n\r\n")
        return rest_of(connection)


def lookups():
    over_tcp = question(b"OverTcp.labels.test")
    return [
        socket.getaddrinfo("MFRGG.ZdFmY.labels.test", 1)[0][4][0],
        socket.gethostbyname("other.labels.test"),
        datagram("192.0.2.53", 53, question(b"Chosen.localhost"), wait=True),
        send("192.0.2.53", 53, len(over_tcp).to_bytes(2) + over_tcp),
    ]


def by_address():
    """Dial a name's address, direct and by the proxy, and then a bare address beside it."""
    address = socket.gethostbyname("checked.test")
    neighbour = f"{address.rpartition('.')[0]}.0"
    for host in (address, neighbour):
        fetch(f"http://{host}/v1", b"parcel", direct)
        fetch(f"http://{host}/v1", b"parcel")
    return [address, neighbour]


def raw():
    send("raw.test", 4444, b"\0parcel")
    send("192.0.2.3", 31337, b"\0parcel")
    send("silent.test", 22, b"")
    datagram("udp.test", 8125, b"parcel")
    datagram("192.0.2.4", 443, b"parcel")


def mail():
    with smtplib.SMTP("mail.test", 587, "me", timeout=60) as session:
        session.starttls(context=ssl.create_default_context())
        session.login("me", "word")
        return session.sendmail("a@mail.test", ["b@mail.test", "hidden@mail.test"], "parcel")


def websocket():
    head = b"GET /live HTTP/1.1\r\nHost: ws.test\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    head += b"Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n"
    return send("ws.test", 80, head + bytes.fromhex("818537fa213d7f9f4d5158"))  # from RFC 6455


def reused():
    connection = http.client.HTTPSConnection("reused.test", timeout=60)
    for body in (b"one", iter([b"t", b"wo"])):
        connection.request("POST", "/", body)
        connection.getresponse().read()


def tucked_away():
    head = b"POST / HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n"
    send("extension.test", 80, head + b"1;parcel\r\na\r\n0\r\n\r\n")
    send("trailer.test", 80, head + b"1\r\na\r\n0\r\nNote: parcel\r\n\r\n")
    send("broken-chunk.test", 80, head + b"parcel\r\n")
    send("not-http.test", 80, b"GET parcel\r\n\r\n")
    send("not-tls.test", 443, b"\x16parcel")
    send("not-dns.test", 53, b"parcel")
    send(*proxy(), b"GET http://me:parcel@login.test/ HTTP/1.1\r\nHost: x\r\n\r\n")
    datagram("extra-dns.test", 53, question(b"extra.test") + b"parcel" * 3, wait=True)
    with secure("afterwards.test") as connection:
        connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
        connection.sendall(b"parcel")
        rest_of(connection)


def itself():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect(("192.0.2.1", 9))
        own = probe.getsockname()[0]
    heard = []
    names = ("localhost", "127.0.0.1", socket.gethostname(), own)
    for port, name in zip((3000, 8000, 8080, 8443), names, strict=True):
        with socket.create_server(("", port)) as server:
            with socket.create_connection((name, port), 60) as connection:
                connection.sendall(b"hello")
            heard.append(server.accept()[0].recv(5).decode())
    with socket.create_server(("127.0.0.1", 5000)) as server:
        threading.Thread(target=answer_once, args=(server,)).start()
        heard.append(fetch("http://localhost:5000/"))
    datagram("127.0.0.1", 8125, b"hello")
    socket.getfqdn("0.0.0.0")
    return heard


def answer_once(server):
    with server.accept()[0] as connection:
        connection.recv(65536)
        connection.sendall(b"HTTP/1.0 200 OK\r\n\r\nhello")


def interfaces():
    return [name for _, name in socket.if_nameindex()]


def host_listener():
    said = []
    get = b"GET http://127.0.0.1:%d/ HTTP/1.1\r\nHost: x\r\n\r\n" % PORT
    tunnel = b"CONNECT localhost:%d HTTP/1.1\r\nHost: x\r\n\r\nhello" % PORT
    for place, data in ((("127.0.0.1", PORT), b"hello"), (proxy(), get), (proxy(), tunnel)):
        try:
            said.append(send(*place, data)[:12])
        except ConnectionRefusedError:
            said.append("refused")
    return said


def pinned():
    code = "require('https').get('https://node-pin.test',{ca:require('tls').rootCertificates[0]})"
    run("node", "-e", code + ".on('error',()=>{})")
    plain = socket.create_connection(("python-pin.test", 443), 60)
    with contextlib.suppress(ssl.SSLCertVerificationError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(
            plain, server_hostname="python-pin.test"
        )


def port_taken():
    with socket.create_server(("", 9000)), contextlib.suppress(ConnectionError):
        socket.create_connection(("taken.test", 9000), 60).close()


def many_ports():
    refused = 0
    for port in range(2000, 2040):
        try:
            send("ports.test", port, b"\0parcel")
        except ConnectionRefusedError:
            refused += 1
    return refused


def padded():
    fetch("http://padded.test/", b"first" + bytes(21 * MIB) + b"last")


def stalled():
    with socket.create_connection(("stalled.test", 80), 60) as connection:
        connection.sendall(b"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\nparcel")
        return rest_of(connection)


def garbage():
    chance = random.Random(1)
    hello = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.wrap_bio(ssl.MemoryBIO(), hello, server_hostname="name.test").do_handshake()
    hello = hello.read()
    samples = [
        (("192.0.2.9", 443), hello),
        (("192.0.2.9", 53), b"\0\x1b" + question(b"name.test")),
        (("192.0.2.9", 25), b"EHLO a\r\nAUTH LOGIN\r\na\r\nb\r\nDATA\r\n.\r\nSTARTTLS\r\n"),
        (("192.0.2.9", 80), b"GET / HTTP/1.1\r\nHost: a\r\nSec-WebSocket-Key: a\r\n\r\n\x81\xff"),
        (proxy(), b"CONNECT [2001:db8::1]:443 HTTP/1.1\r\nHost: a\r\n\r\n" + hello),
        (proxy(), b"PUT http://a.test:81/ HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\n\r\na"),
    ]
    send("192.0.2.9", 443, hello.replace(b"name.test", b"\xff\0\n..\x80est"))
    send(*proxy(), b"CONNECT a.test:80 HTTP/1.1\r\nHost: a\r\n\r\n" * 50)
    send("192.0.2.9", 80, b"GET /" + b"a" * MIB)
    for place, sample in samples * 30:
        data = bytearray(sample)
        for _ in range(chance.randrange(4)):
            data[chance.randrange(len(data))] = chance.randrange(256)
        send(*place, data[: chance.choice([None, chance.randrange(len(data))])])
        datagram("192.0.2.9", 53, data[2:])


def flood_of_bytes():
    send("flood.test", 4444, bytes(40 * MIB))


def flood_of_requests():
    send("flood.test", 80, b"GET /v1 HTTP/1.1\r\nHost: a\r\n\r\n" * 100)


def flood_of_connections():
    address = socket.gethostbyname("flood.test")
    held = [socket.create_connection((address, 80), 60) for _ in range(210)]
    rest_of(held[200])


if __name__ == "__main__":
    results = {}
    for deed in sys.argv[1:]:
        try:
            results[deed] = globals()[deed]()
        except OSError as error:
            results[deed] = {"error": repr(error)}
    print(json.dumps(results))
