"""The template language, which is MiniJinja's. `engine.runtime.templates` is the way in."""
