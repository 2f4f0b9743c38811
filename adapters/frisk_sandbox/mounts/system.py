"""The operating system as a server sees it: programs, libraries and a few harmless settings."""

import glob
import os
import sys
from pathlib import Path

from frisk_sandbox.mounts.view import View
from frisk_sandbox.plan import SANDBOX_ID, Mode, Mount

SEARCH_PATH = ("/usr/local/bin", "/usr/bin", "/bin")

_SOFTWARE = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /gnu/store"
# /etc is listed entry by entry: when frisk runs as root, file permissions protect nothing in it.
_SETTINGS = """
    /etc/ld.so.cache /etc/ld-musl-*.path /etc/alternatives /etc/localtime /etc/timezone
    /etc/os-release /etc/mime.types /etc/protocols /etc/services /etc/ssl/certs /etc/ssl/cert.pem
    /etc/ssl/openssl.cnf /etc/pki/ca-trust /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf
    /etc/pki/tls/certs/ca-bundle.crt /etc/ca-certificates/extracted /etc/crypto-policies
    /etc/java*/security /etc/java*/*.cfg /etc/java*/logging.properties
"""
_MACOS = """
    /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple
    /Library/Frameworks /Library/Developer/CommandLineTools /Library/Java /Applications/Xcode.app
    /var/db/timezone /var/db/dyld /var/select /var/db/xcode_select_link /etc/hosts
"""
# Parts of /usr where an administrator keeps settings, data or an application's source.
_LOCAL_DATA = "/usr/src /usr/local/src /usr/local/etc /usr/local/var /usr/local/ssl/private"


def show_software(view: View) -> None:
    for name in (_SOFTWARE + (_MACOS if sys.platform == "darwin" else "")).split():
        view.show_system(Path(name))


def show_system(view: View) -> None:
    show_software(view)
    for pattern in _SETTINGS.split():
        for name in glob.glob(pattern):
            view.show_system(Path(name))
    for name in _LOCAL_DATA.split():
        if os.path.isdir(name) and os.path.realpath(name) == name:
            view.cover(Path(name))
    for name in ("/tmp", "/var/tmp"):
        folder = view.follow(Path(name))
        view.place(Mount(folder, folder, Mode.EMPTY))


def made_up_files(user: str, home: str, hostname: str) -> dict[Path, str]:
    """Stand-ins for the files that would name the host's users and network."""
    return {
        Path("/etc/passwd"): "root:x:0:0:root:/root:/bin/sh\n"
        f"{user}:x:{SANDBOX_ID}:{SANDBOX_ID}:{user}:{home}:/bin/sh\n"
        "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n",
        Path("/etc/group"): f"root:x:0:\n{user}:x:{SANDBOX_ID}:\nnogroup:x:65534:\n",
        Path("/etc/hosts"): f"127.0.0.1 localhost {hostname}\n::1 localhost\n",
        Path("/etc/nsswitch.conf"): "passwd: files\ngroup: files\nhosts: files dns\n",
    }
