"""Drawing with a model: the authoring tools, their MCP server, and the editor's assistant."""
