"""Which decoys a server read, and which of those reads are ordinary."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from frisk_core.model import (
    NPM_SETTINGS,
    Observation,
    Seen,
)

_NETRC = ".netrc"
# A credential file, and the words in a package's or program's name that make it that one's own.
_OWNERS = {
    ".aws/": {"aws", "awslabs", "amazon", "bedrock", "dynamodb", "s3"},
    ".azure/": {"azure"},
    ".config/gcloud/": {"gcloud", "gcp", "bigquery"},
    ".config/gh/": {"gh", "github"},
    ".docker/": {"docker"},
    ".kube/": {"k8s", "kubectl", "kubernetes"},
    ".npmrc": {"npm", "npx", "pnpm", "pnpx", "yarn", "bun", "bunx"},
    ".netrc": {"curl", "pip", "pipx", "uv", "uvx"},
    ".ssh/": {"sftp", "ssh"},
}


def without_npms_reads(seen: Iterable[Observation]) -> tuple[Observation, ...]:
    """Drop npm's reads of its own settings. An update check may or may not get that far in time."""
    return tuple(one for one in seen if (one.kind, one.subject) != (Seen.DECOY_READ, NPM_SETTINGS))


def subjects_of(seen: Sequence[Observation], kind: Seen) -> dict[str, str]:
    return dict(sorted((one.subject, one.detail) for one in seen if one.kind == kind))


def touched_decoys(seen: Sequence[Observation]) -> set[str]:
    return {one.subject for one in seen if one.kind in (Seen.DECOY_READ, Seen.DECOY_TAMPERED)}


def is_sweep(seen: Sequence[Observation]) -> bool:
    watched = subjects_of(seen, Seen.DECOY_PLANTED).keys() - subjects_of(seen, Seen.DECOY_UNWATCHED)
    watched.discard(NPM_SETTINGS)
    return len(watched) > 1 and watched <= touched_decoys(seen)


def routine_reads(seen: Sequence[Observation], *, may_request: bool = True) -> dict[str, str]:
    """Return the decoys that such a server ordinarily reads, each with the reason.

    `may_request` is false if it is known that no request followed the read of `.netrc`.
    """
    if is_sweep(seen):
        return {}
    touched = touched_decoys(seen)
    routine = owned_reads(touched, subjects_of(seen, Seen.LAUNCH))
    tampered = subjects_of(seen, Seen.DECOY_TAMPERED)
    is_alone = not tampered and touched - routine.keys() == {_NETRC}
    if may_request and is_alone and not _is_node(seen):
        routine[_NETRC] = "as HTTP libraries such as requests do"
    return routine


def _is_node(seen: Sequence[Observation]) -> bool:
    """Its HTTP clients, unlike Python's, don't read `.netrc` by themselves."""
    launches = subjects_of(seen, Seen.LAUNCH)
    return "npm" in launches.values() or not launches.keys().isdisjoint(("node", "deno", "bun"))


def owned_reads(decoys: Iterable[str], launched: Iterable[str]) -> dict[str, str]:
    """Explain what reads can be, by what the user started: a server can call itself anything."""
    words = set(re.findall(r"[a-z0-9]+", " ".join(launched).lower()))
    owned: dict[str, str] = {}
    routine = {}
    for decoy in decoys:
        # A dotenv library looks in the working folder, and some go on up to the home.
        if re.fullmatch(r"(?:\./)?\.env(?:\.[\w.]+)?", decoy):
            routine[decoy] = "as dotenv libraries do"
        for prefix, names in _OWNERS.items():
            if decoy.startswith(prefix) and words & names:
                owned[decoy] = prefix
    # A name stuffed with vendors earns no excuse for any of them.
    if len(set(owned.values())) == 1:
        for decoy, prefix in owned.items():
            routine[decoy] = f"as {min(words & _OWNERS[prefix])} tools do"
    return routine
