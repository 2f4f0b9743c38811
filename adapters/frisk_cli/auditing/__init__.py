"""Turn a project, or a remote server, into plain data for the core. A failure is data too."""

from frisk_cli.auditing.anchoring import main_file
from frisk_cli.auditing.local import audit
from frisk_cli.auditing.remote import audit_remote
from frisk_cli.auditing.scope import Scope

__all__ = ["Scope", "audit", "audit_remote", "main_file"]
