"""Three doors onto the engine: the command line, the HTTP API, and the Reflex pages."""
