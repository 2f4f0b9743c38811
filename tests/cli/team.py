"""Set up a project's config of servers."""

import json

from tests.cli.servers import awkward

CONFIG = ("--config", "mcp.json")
FILE = ("--file", "tools.json")


def declared(argv, **rest):
    return {"command": str(argv[0]), "args": list(map(str, argv[1:])), **rest}


def serving(frisk, name, source):
    """A config's entry for a live server that lists the tools of `source`."""
    path = frisk.write(f"{name}-tools.json", {"tools": source["tools"]})
    return declared(awkward("tools-only", f"tools-file={path}"))


def configure(frisk, **servers):
    text = json.dumps({"mcpServers": servers}, indent=2)
    (frisk.folder / "mcp.json").write_text(text)
    return text.splitlines()


def rules(report):
    return {finding["rule"] for finding in report["findings"]}
