"""The origins of runs that the store and its readers treat specially."""

EVALUATION_ORIGIN = "evaluation"
AUTHORING_ORIGIN = "authoring"  # never stored; see `shown_origin`


def shown_origin(origin: str | None, batch: str | None) -> str | None:
    """A run's origin as people are told it. A model's rehearsal is stored as an evaluation's run, of no evaluation."""
    return AUTHORING_ORIGIN if origin == EVALUATION_ORIGIN and batch is None else origin
