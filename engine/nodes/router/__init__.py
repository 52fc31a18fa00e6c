from engine.nodes.router.node import Route, Router

__all__ = ["Route", "Router"]
