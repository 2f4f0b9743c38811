"""Tool definitions lifted from Python source."""

import asyncio
import json
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from frisk_source.python import tools

SERVER = '''
from typing import Annotated
from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field

mcp = MCPServer("notes")
NOUN = "note"

@mcp.tool()
def read(path: Annotated[str, Field(description="Which " + NOUN)], ctx: Context, limit: int = 5):
    """Read a note."""

@mcp.tool("write_note", description=f"Write a {NOUN}" ", and keep it.")
async def write(text: str = Field(description="The text"), *, force: bool = False):
    """Not this."""

def drop(names: list[str]):
    """Drop notes."""

mcp.add_tool(drop, name="drop_notes")
'''


def lifted(code):
    return tools(textwrap.dedent(code), "server.py")


def test_lifted_tools_are_those_that_the_sdk_lists():
    names = {}
    exec(SERVER, names)
    # In a thread, as Playwright keeps an event loop running in this one.
    with ThreadPoolExecutor() as pool:
        live = pool.submit(asyncio.run, names["mcp"].list_tools()).result()
    listed = [tool.model_dump(by_alias=True) for tool in live]
    assert len(listed) == 3
    for live, ours in zip(listed, lifted(SERVER), strict=True):
        assert (ours["name"], ours["description"]) == (live["name"], live["description"])
        assert ours["inputSchema"]["required"] == live["inputSchema"]["required"]
        for schema in live["inputSchema"]["properties"].values():
            schema.pop("title", None)
        assert ours["inputSchema"]["properties"] == live["inputSchema"]["properties"]


def test_a_constructor_with_an_enum_and_a_model():
    assert lifted("""
        class Names(str, Enum):
            LOG = "log"
        class Base(BaseModel):
            path: str
        class Log(Base):
            count: int = Field(3, description="How many", ge=1)
        def serve(zone):
            return [types.Tool(name=Names.LOG.value, description=f"Log in {zone}",
                input_schema=Log.model_json_schema(),
                annotations=ToolAnnotations(read_only_hint=True))]
    """) == [
        {
            "name": "log",
            "description": "Log in {}",
            "inputSchema": {
                "type": "object",
                "properties": {
                    "path": {"type": "string"},
                    "count": {
                        "type": "integer",
                        "description": "How many",
                        "minimum": 1,
                        "default": 3,
                    },
                },
                "required": ["path"],
            },
            "annotations": {"readOnlyHint": True},
        }
    ]


def test_a_dict_literal_takes_names_from_its_own_scope():
    assert lifted("""
        TEXT = "outer"
        def other():
            TEXT = "other"
        def listing():
            return {"name": "a", "description": TEXT, "inputSchema": {**BASE}}
        BASE = {"type": "object"}
    """) == [{"name": "a", "description": "outer", "inputSchema": {"type": "object"}}]


@pytest.mark.parametrize(
    "code",
    [
        "tool = {'name': 'hammer', 'description': 'Not for MCP'}",
        "def copy(t): return Tool(name=t.name, inputSchema=t.schema)",
        "@server.list_tools()\ndef listing(): ...",
        "a = b\nb = a\nTool(name=a)",
        "Tool(name='a'",
    ],
)
def test_what_defines_no_tool(code):
    assert lifted(code) == []


def test_constants_that_double_stay_bounded():
    doubling = "".join(f"a{n + 1} = a{n} + a{n}\n" for n in range(35))
    [tool] = lifted(f"a0 = 'x' \n{doubling}Tool(name='a', description=a35)")
    assert len(json.dumps(tool)) < 300_000


def test_a_helper_s_arguments_are_filled_in():
    [tool] = lifted("""
        noun = "wrong"
        def describe(verb, *, noun): return f"{verb} a {noun}"
        Tool(name="a", description=describe("Read", noun="note"))
    """)
    assert tool["description"] == "Read a note"
