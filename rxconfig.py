from studio.serving.reflex_glue import make_config

config = make_config()
