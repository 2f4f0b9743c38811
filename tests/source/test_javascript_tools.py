"""Tool definitions lifted from JavaScript and TypeScript."""

import pytest

from frisk_source.javascript import tools

CONSTANTS = "const NAME = 'add', WHAT = 'a note'; const text = z.string().describe(`Of ${WHAT}.`);"
SCHEMA = {
    "type": "object",
    "properties": {"text": {"type": "string", "description": "Of a note."}},
    "required": ["text"],
}


@pytest.mark.parametrize(
    "code",
    [
        "s.tool(NAME, 'Adds ' + WHAT, {text}, () => {})",
        "const c = {description: `Adds ${WHAT}`, inputSchema: {text}}; s.registerTool(NAME, c, h)",
        "const A = z.object({text});"
        "s.registerTool(NAME, {description: 'Adds a note', inputSchema: A.shape}, h)",
        "s.addTool({name: NAME, description: ['Adds', WHAT].join(' '),"
        "parameters: z.object({text})})",
        "enum N { Add = 'add' } const A = z.object({}).extend({text});"
        "x = [{name: N.Add, description: 'Adds a note', inputSchema: zodToJsonSchema(A) as I}]",
        f"x = {{name: NAME, 'description': 'Adds a \\u006eote', 'inputSchema': {SCHEMA}}}",
    ],
)
def test_each_form_gives_the_same_definition(code):
    assert tools(CONSTANTS + code, "a.ts") == [
        {"name": "add", "description": "Adds a note", "inputSchema": SCHEMA}
    ]


def test_optional_fields_annotations_and_unknown_parts():
    (tool,) = tools(
        "s.tool('a', `In ${cwd()}.`, {b: z.array(z.enum(['c'])).optional()}, {readOnlyHint:!0}, h)",
        "a.js",
    )
    assert tool["description"] == "In {}."
    assert tool["annotations"] == {"readOnlyHint": True}
    assert tool["inputSchema"] == {
        "type": "object",
        "properties": {"b": {"type": "array", "items": {"type": "string", "enum": ["c"]}}},
    }


def test_an_imported_name_does_not_lose_the_tool():
    (tool,) = tools("import {ADD} from './names.js'; s.tool(ADD, 'Adds.', h)", "a.js")
    assert (tool["name"], tool["description"]) == ("{ADD}", "Adds.")


@pytest.mark.parametrize(
    "code",
    [
        "x = {name: 'a', description: 'b'}",
        "x = {name: t.name, description: t.description, inputSchema: t.inputSchema}",
        "// s.tool('a', 'b', {}, h)",
    ],
)
def test_what_defines_no_tool(code):
    assert tools(code, "a.js") == []
