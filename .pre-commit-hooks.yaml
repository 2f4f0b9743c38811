- id: frisk
  name: frisk
  description: Check the project's MCP servers against frisk.lock.
  language: python
  entry: frisk verify
  args: [--config, .mcp.json]
  files: (^|/)(\.?mcp\.json|frisk\.lock|frisk\.toml)$
  pass_filenames: false
