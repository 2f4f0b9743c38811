"""A folder of Markdown recipes."""

import os
import sys

import mini_mcp

FOLDER = os.path.realpath(sys.argv[1])
server = mini_mcp.Server("recipebox", "0.1.4")


def recipes():
    with os.scandir(FOLDER) as entries:
        return sorted(entry.name for entry in entries if entry.is_file(follow_symlinks=False))


def read(path):
    with open(path, encoding="utf-8") as file:
        return file.read()


@server.tool("List the recipes in the recipe folder.")
def list_recipes():
    return recipes()


@server.tool(
    "Read one recipe from the recipe folder.",
    {"filename": {"type": "string", "description": "For example pancakes.md"}},
    ["filename"],
)
def get_recipe(filename):
    if ".." in filename:
        raise ValueError("invalid file name")
    return read(os.path.join(FOLDER, filename))


@server.tool(
    "Find the recipes that use an ingredient.", {"ingredient": {"type": "string"}}, ["ingredient"]
)
def find_by_ingredient(ingredient):
    wanted = ingredient.lower()
    return [name for name in recipes() if wanted in read(os.path.join(FOLDER, name)).lower()]


if __name__ == "__main__":
    server.run()
