"""D16: what doesn't belong in a skill, a plugin or a bundle.

The files come from an inventory's skills, and from SKILL_FILE observations. An observation's
`subject` is a path and its `value` a text. With the `detail` "commands", that is the file's shell
code with its quotes and variables resolved, each command on the line where it stands.
"""

from frisk_core.detectors.skills.rules import RULES

__all__ = ["RULES"]
