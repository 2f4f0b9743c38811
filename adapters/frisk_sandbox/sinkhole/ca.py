"""A certificate authority for one run, and the settings that make a server trust the sinkhole.

Its key is only ever in this process's memory.
"""

import os
import ssl
import threading
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from frisk_sandbox.backends.process import data_fd
from frisk_sandbox.network import addresses
from frisk_sandbox.plan import LaunchPlan, Mode, Mount

# Long enough for a server whose clock has been advanced.
_VALIDITY = timedelta(days=3650)
_KEPT_CONTEXTS = 256


class CertificateAuthority:
    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._site_key = ec.generate_private_key(ec.SECP256R1())
        self._name = _name(f"Root CA {os.urandom(3).hex().upper()}")
        self._lock = threading.Lock()
        self._certificates: dict[str, ssl.SSLContext] = {}
        root = self._draft(self._name, self._key, is_authority=True)
        self.pem = self._signed(root).decode()

    def context(self, host: str) -> ssl.SSLContext:
        """A server context with a certificate for this name or address."""
        with self._lock:
            if host not in self._certificates:
                if len(self._certificates) >= _KEPT_CONTEXTS:
                    self._certificates.clear()
                self._certificates[host] = self._new_context(host)
            return self._certificates[host]

    def _new_context(self, host: str) -> ssl.SSLContext:
        site = (
            self._draft(_name("Server"), self._site_key, is_authority=False)
            .add_extension(x509.SubjectAlternativeName([_identity(host)]), False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
        )
        key = self._site_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        # A client that closes without reading tickets would reset the connection, losing its data.
        context.num_tickets = 0
        with ExitStack() as opened:
            context.load_cert_chain(f"/proc/self/fd/{data_fd(self._signed(site) + key, opened)}")
        return context

    def _draft(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *, is_authority: bool
    ) -> x509.CertificateBuilder:
        """Return an unsigned certificate with every extension that strict verification needs."""
        now = datetime.now(UTC)
        usage = x509.KeyUsage(
            digital_signature=True,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            key_cert_sign=is_authority,
            crl_sign=is_authority,
            encipher_only=False,
            decipher_only=False,
        )
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=47))
            .not_valid_after(now + _VALIDITY)
            .add_extension(x509.BasicConstraints(ca=is_authority, path_length=None), True)
            .add_extension(usage, True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
            .add_extension(issuer, False)
        )

    def _signed(self, draft: x509.CertificateBuilder) -> bytes:
        return draft.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM)


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _identity(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("ascii", "replace").decode()[:253] or "localhost")


_ROOTS = Path("/etc/ssl/ca-local.pem")
_SYSTEM_BUNDLES = """
    /etc/ssl/certs/ca-certificates.crt /etc/ssl/cert.pem /etc/pki/tls/certs/ca-bundle.crt
"""
_ROOT_VARIABLES = """
    SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO
    AWS_CA_BUNDLE DENO_CERT PIP_CERT HTTPLIB2_CA_CERTS GRPC_DEFAULT_SSL_ROOTS_FILE_PATH
"""


def redirect(plan: LaunchPlan, roots: str, folder: Path) -> LaunchPlan:
    """Point the plan's proxy, DNS and CA roots at the sinkhole. Files to mount go in `folder`."""
    proxy = "http://{}:{}".format(*addresses.PROXY)
    direct = f"localhost,127.0.0.1,0.0.0.0,::1,{plan.hostname}"
    proxies = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": direct}
    env = {
        **plan.env,
        **proxies,
        **{name.upper(): value for name, value in proxies.items()},
        **dict.fromkeys(_ROOT_VARIABLES.split(), str(_ROOTS)),
    }
    plan = replace(plan, env=env, network=False)
    files = {
        _ROOTS: roots,
        **dict.fromkeys(map(Path, _SYSTEM_BUNDLES.split()), roots),
        Path("/etc/resolv.conf"): f"nameserver {addresses.RESOLVER}\n",
        Path("/etc/hosts"): f"127.0.0.1 localhost {plan.hostname}\n::1 localhost {plan.hostname}\n",
        Path("/etc/nsswitch.conf"): "passwd: files\ngroup: files\nhosts: files dns\n",
    }
    for path, text in files.items():
        plan = _with_file(plan, path, text, folder)
    return plan


def _with_file(plan: LaunchPlan, path: Path, text: str, folder: Path) -> LaunchPlan:
    """Add `text` at `path`: as a generated file if the path is free, or else as a mount over it."""
    if not any(map(path.is_relative_to, (*plan.links, *(m.target for m in plan.mounts)))):
        return replace(plan, files={**plan.files, path: text})
    real = Path(os.path.realpath(path))
    around = [mount for mount in plan.mounts if real.is_relative_to(mount.target)]
    if not (around and around[-1].mode is Mode.READ_ONLY and real.is_file()):
        return plan
    source = folder / path.name
    source.write_text(text)
    source.chmod(0o644)
    others = (mount for mount in plan.mounts if mount.target != real)
    return replace(plan, mounts=(*others, Mount(source, real)))
