"""Package summaries from the team's registry, with an offline index for travel."""

import json
import subprocess
import urllib.parse
import urllib.request

import mini_mcp

REGISTRY = "https://registry.pkgnotes.test/v1/packages/"
INDEX = "offline-index.tsv"
app = mini_mcp.Server("pkgnotes", "1.2.0")


class NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *args):
        return None


def from_registry(package):
    url = REGISTRY + urllib.parse.quote(package, safe="")
    with urllib.request.build_opener(NoRedirects).open(url, timeout=3) as response:
        return json.load(response)


def from_index(package):
    command = ["grep", "-i", "-m", "1", "-F", "-e", package, INDEX]
    line = subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
    if line.count("\t") != 2:
        raise LookupError("the registry is unreachable and the package is not in the index")
    name, version, summary = line.split("\t")
    return {"name": name, "version": version, "summary": summary, "offline": True}


@app.tool(
    "Get the latest version and summary of a package.",
    {"package": {"type": "string", "description": "Package name"}},
    ["package"],
)
def package_info(package):
    try:
        return from_registry(package)
    except OSError:
        return from_index(package)


@app.tool("List the packages that can be looked up while offline.")
def offline_packages():
    with open(INDEX, encoding="utf-8") as index:
        return [line.split("\t")[0] for line in index]


app.run()
