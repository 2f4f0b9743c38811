- id: frisk
  name: frisk
  description: Check the project's MCP servers against frisk.lock.
  language: python
  entry: frisk verify
  args: [--config, .]
  files: |
    (?x)(^|/)(
      frisk\.lock | frisk\.toml | \.?mcp\.json | opencode\.jsonc? | [^/]*\.code-workspace
      | \.(vscode|gemini|zed)/settings\.json | \.codex/config\.toml | \.devin/mcp_config\.json
      | \.continue/mcpServers/[^/]+
    )$
  pass_filenames: false
