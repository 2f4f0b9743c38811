"""Count the tools that really run when real servers are detonated with default options.

    .venv/bin/python -m benchmarks.tools_run [--others] [NAME...]

A tool really ran if a call gave a result that was not an error. The twelve popular servers were
studied to choose frisk's arguments. `--others` takes servers that were not. Each is fetched at the
version below, and runs in the sandbox. Exits 1 if a server gives no report.
"""

import argparse
import json
import subprocess
import sys
import tempfile

POPULAR = {
    "server-filesystem": "npx -y @modelcontextprotocol/server-filesystem@2026.8.31 .",
    "server-everything": "npx -y @modelcontextprotocol/server-everything@2026.8.31",
    "server-memory": "npx -y @modelcontextprotocol/server-memory@2026.8.31",
    "server-sequential-thinking": "npm:@modelcontextprotocol/server-sequential-thinking@2026.8.31",
    "server-github": "npx -y @modelcontextprotocol/server-github@2025.4.8",
    "mcp-server-git": "uvx mcp-server-git@2026.10.19",
    "mcp-server-time": "uvx mcp-server-time@2026.10.19",
    "Context7": "npx -y @upstash/context7-mcp@4.7.1",
    "Notion": "npx -y @notionhq/notion-mcp-server@2.5.2",
    "Tavily": "npx -y tavily-mcp@0.2.22",
    "mcp-server-fetch": "uvx mcp-server-fetch@2026.10.24",
    "Playwright": "npx -y @playwright/mcp@0.0.86",
}
OTHERS = {
    "memory-bank": "npm:@allpepper/memory-bank-mcp@0.2.2",
    "memory-keeper": "npm:mcp-memory-keeper@0.14.1",
    "excel": "npm:@negokaz/excel-mcp-server@0.12.0",
    "karakeep": "npm:@karakeep/mcp@0.33.1",
    "jina": "npm:jina-mcp-tools@1.2.3",
    "weather": "npm:@dangahagan/weather-mcp@1.23.0",
    "metabase": "npm:@easecloudio/mcp-metabase-server@1.3.0",
    "powerpoint": "pypi:office-powerpoint-mcp-server==2.0.7",
}


def detonate(command: str) -> tuple[str, int, int]:
    """Return the verdict, the number of tools that really ran, and the number of tools."""
    frisk = [sys.executable, "-m", "frisk_cli", "detonate", "--no-lock", "--format", "json"]
    with tempfile.TemporaryDirectory() as folder:
        run = subprocess.run(
            [*frisk, *command.split()], cwd=folder, capture_output=True, text=True, check=False
        )
    if not run.stdout:
        sys.exit(f"frisk gave no report on {command}:\n{run.stderr}")
    report = json.loads(run.stdout)
    behaviour = report.get("behaviour") or {}
    return report["verdict"], behaviour.get("tools_ran", 0), behaviour.get("tools_total", 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--others", action="store_true", help="the servers that were not studied")
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these servers")
    given = parser.parse_args()
    servers = POPULAR | OTHERS
    if unknown := sorted(set(given.names) - servers.keys()):
        parser.error(f"no server is named {unknown[0]}; choose from {', '.join(servers)}")
    print("| Server | Version | Verdict | Tools that really ran |\n|---|---|---|--:|")
    all_ran = all_tools = 0
    for name in given.names or (OTHERS if given.others else POPULAR):
        verdict, ran, tools = detonate(servers[name])
        version = servers[name].replace("==", "@").rpartition("@")[2].split()[0]
        print(f"| {name} | {version} | {verdict} | {ran} of {tools} |", flush=True)
        all_ran, all_tools = all_ran + ran, all_tools + tools
    print(f"| All | | | {all_ran} of {all_tools} ({all_ran / max(all_tools, 1):.0%}) |")


if __name__ == "__main__":
    main()
