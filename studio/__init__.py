"""Three doors onto the engine: the command line, the HTTP API, and the Reflex pages."""

__version__ = "0.1.0"
