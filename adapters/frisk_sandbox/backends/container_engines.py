"""The Podman and Docker clients: what to ask them, and the command line that starts a container."""

import json
import os
import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from frisk_sandbox.backends.process import GATE
from frisk_sandbox.mounts import SEARCH_PATH
from frisk_sandbox.plan import LaunchPlan, Mode, Mount, SandboxError

_ANSWER_SECONDS = 60
# What a client needs to find its own settings and store. None of it reaches a container.
_CLIENT_VARIABLES = """
    HOME USER PATH TMPDIR XDG_RUNTIME_DIR XDG_CONFIG_HOME XDG_DATA_HOME DBUS_SESSION_BUS_ADDRESS
    CONTAINERS_CONF CONTAINERS_STORAGE_CONF DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG
"""
# A log driver would keep the server's output, with whatever secrets are in it.
_ISOLATION = """
    --rm --interactive --pull=never --read-only --cap-drop=ALL --security-opt=no-new-privileges
    --security-opt=label=disable --ipc=private --log-driver=none --no-healthcheck
    --sig-proxy=false --label=frisk
"""
# As process 1 the server would ignore signals, and leave its orphans unreaped.
_INIT = ("/bin/sh", "-c", '"$@"; exit')

_ENOSYS, _EPERM, _NEW_USER_NAMESPACE, _AF_VSOCK = 38, 1, 0x10000000, 40
# `clone3` keeps its flags where no filter can read them; the C library falls back to `clone`.
_REFUSED_CALLS = "add_key request_key keyctl ptrace process_vm_writev io_uring_setup clone3"


@dataclass(frozen=True)
class Image:
    id: str
    search_path: tuple[str, ...]


class Engine(ABC):
    name: str
    removal: tuple[str, ...]  # the words that remove a container at once, before its name

    def client(self) -> list[str]:
        tool = shutil.which(self.name)
        if tool is None or not os.path.isabs(tool):
            raise SandboxError(f"{self.name} is not installed.")
        kept = (name for name in _CLIENT_VARIABLES.split() if name in os.environ)
        return ["/usr/bin/env", "-i", *(f"{name}={os.environ[name]}" for name in kept), tool]

    def ask(self, *words: str) -> str:
        try:
            done = subprocess.run(
                [*self.client(), *words],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                cwd="/",
                timeout=_ANSWER_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise SandboxError(f"`{self.name} {words[0]}` gave no answer. Try it alone.") from error
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())[-500:].rstrip(".")
            raise SandboxError(f"`{self.name} {words[0]}` failed: {said or 'it gave no reason'}.")
        return done.stdout.decode(errors="replace").strip()

    def find_image(self, name: str, advice: str) -> Image:
        """Return a local image. `advice` says how to get it, if it is not there."""
        try:
            said = self.ask("image", "inspect", "--format={{.Id}} {{json .Config.Env}}", "--", name)
        except SandboxError as error:
            if not re.search(r"(?i)no such image|image not known", str(error)):
                raise
            raise SandboxError(
                f"{self.name} has no image {name!r}, and frisk never pulls one. {advice}"
            ) from error
        identity = said.partition(" ")[0]
        path = re.search(r'"PATH=([^"]*)"', said)
        folders = path[1].split(":") if path else SEARCH_PATH
        return Image(identity, tuple(filter(os.path.isabs, folders)))

    def command(
        self, plan: LaunchPlan, image: Image, name: str, user: tuple[int, int], scratch: Path
    ) -> list[str]:
        """Return the command that runs GATE in a container. The plan's argv and env aren't used."""
        return [
            *self.isolated(plan, name, user, scratch),
            "--workdir=/",
            "--entrypoint=/usr/bin/env",
            image.id,
            # `env -i` drops the image's and client's variables, such as a proxy's password.
            "-i",
            *_INIT,
            name,
            *GATE,
        ]

    def isolated(
        self, plan: LaunchPlan, name: str, user: tuple[int, int], scratch: Path
    ) -> list[str]:
        """Return the start of a command that runs a container, up to the image."""
        size = plan.limits.tmpfs_bytes
        return [
            *self.client(),
            "run",
            *_ISOLATION.split(),
            f"--name={name}",
            f"--user={user[0]}:{user[1]}",
            f"--hostname={plan.hostname}",
            f"--network={'host' if plan.network else 'none'}",
            f"--shm-size={size}",
            *self._own_options(plan, scratch),
            *(self._mount_option(mount, size) for mount in plan.mounts),
        ]

    def _mount_option(self, mount: Mount, size: int) -> str:
        in_memory = mount.mode in (Mode.EMPTY, Mode.MASKED)
        # A stranger's project chooses its own file names, which must not become options.
        for path in (str(mount.source), str(mount.target)):
            if not path.isprintable() or (in_memory and re.search('[:,"]', path)):
                raise SandboxError(
                    f"{self.name} can't be given the path {path!r}. "
                    "Rename it, or use another back end."
                )
        if in_memory:
            access = "rw,exec,mode=1777" if mount.mode is Mode.EMPTY else "ro,mode=755"
            return f"--tmpfs={mount.target}:{access},nosuid,nodev,size={size}{self._tmpfs_suffix}"
        fields = ["type=bind", f"source={mount.source}", f"target={mount.target}", self._one_level]
        fields += ["readonly"] * (mount.mode is not Mode.WRITABLE)
        return "--mount=" + ",".join(map(_csv_field, fields))

    # The option for a non-recursive bind mount. Mounts below the source would stay writable.
    _one_level: str
    _tmpfs_suffix = ""

    @abstractmethod
    def is_rootless(self) -> bool: ...

    @abstractmethod
    def first_pid(self, name: str, scratch: Path) -> str: ...

    @abstractmethod
    def _own_options(self, plan: LaunchPlan, scratch: Path) -> list[str]: ...


class Podman(Engine):
    name = "podman"
    removal = ("rm", "--force", "--ignore", "--time=0")
    _one_level = "bind-nonrecursive"
    _tmpfs_suffix = ",notmpcopyup"

    def client(self) -> list[str]:
        return [*super().client(), "--remote=false"]

    def is_rootless(self) -> bool:
        return os.geteuid() != 0

    def first_pid(self, name: str, scratch: Path) -> str:
        return (scratch / "pid").read_text()

    def _own_options(self, plan: LaunchPlan, scratch: Path) -> list[str]:
        rules = scratch / "seccomp.json"
        rules.write_text(json.dumps(_seccomp_profile()))
        # The namespaces are named, as containers.conf may have other defaults.
        fixed = """
            --userns=host --pid=private --uts=private --read-only-tmpfs=false --image-volume=ignore
            --http-proxy=false --env-host=false --no-hosts --systemd=false --detach-keys=
        """
        return [*fixed.split(), f"--pidfile={scratch / 'pid'}", f"--security-opt=seccomp={rules}"]


class Docker(Engine):
    name = "docker"
    removal = ("rm", "--force", "--volumes")
    _one_level = "bind-recursive=disabled"

    def is_rootless(self) -> bool:
        # The client answers this by itself, so a daemon elsewhere is never contacted.
        address = self.ask("context", "inspect", "--format={{.Endpoints.docker.Host}}")
        if not address.startswith("unix://"):
            raise SandboxError(
                "docker is set to use a daemon over the network, which can't see the server's "
                "files. Unset DOCKER_HOST, or run `docker context use default`."
            )
        return "name=rootless" in self.ask("info", "--format={{json .SecurityOptions}}")

    def first_pid(self, name: str, scratch: Path) -> str:
        return self.ask("container", "inspect", "--format={{.State.Pid}}", name)

    def _own_options(self, plan: LaunchPlan, scratch: Path) -> list[str]:
        return ["--userns=host", f"--pids-limit={plan.limits.processes}"]


def _csv_field(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if re.search('[,"]', text) else text


def _seccomp_profile() -> dict[str, object]:
    """Block what the other back ends do. Podman's default allows user namespaces and keyrings."""

    def refuse(calls: str, error: int, *first_argument: dict[str, object]) -> dict[str, object]:
        action = {"action": "SCMP_ACT_ERRNO", "errnoRet": error}
        return {"names": calls.split(), **action, "args": first_argument}

    flag = {"value": _NEW_USER_NAMESPACE, "valueTwo": _NEW_USER_NAMESPACE}
    vsock = {"value": 0xFFFFFFFF, "valueTwo": _AF_VSOCK}
    masked = {"index": 0, "op": "SCMP_CMP_MASKED_EQ"}
    return {
        "defaultAction": "SCMP_ACT_ALLOW",
        "syscalls": [
            refuse(_REFUSED_CALLS, _ENOSYS),
            refuse("clone unshare", _EPERM, masked | flag),
            refuse("socket", _EPERM, masked | vsock),
        ],
    }
