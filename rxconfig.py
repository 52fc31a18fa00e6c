from pathlib import Path

from studio.serving.reflex_glue import make_config

config = make_config(Path(__file__).parent)
