"""The variables and files that lead a server's clients to the sinkhole, and make them trust it."""

import os
from dataclasses import replace
from pathlib import Path

from frisk_sandbox.plan import LaunchPlan, Mode, Mount
from frisk_sandbox.sinkhole import addresses

_ROOTS = Path("/etc/ssl/ca-local.pem")
_SYSTEM_BUNDLES = """
    /etc/ssl/certs/ca-certificates.crt /etc/ssl/cert.pem /etc/pki/tls/certs/ca-bundle.crt
"""
_ROOT_VARIABLES = """
    SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO
    AWS_CA_BUNDLE DENO_CERT PIP_CERT HTTPLIB2_CA_CERTS GRPC_DEFAULT_SSL_ROOTS_FILE_PATH
"""


def redirect(plan: LaunchPlan, roots: str, folder: Path) -> LaunchPlan:
    """`folder` is where to keep the files that have to be mounted over the host's."""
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
    """A made-up file where the place is free, or else a mount over the host's file."""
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
