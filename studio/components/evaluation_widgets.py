"""The JSX modules in assets/ui/evaluations, as Reflex components."""

from typing import Any

import reflex as rx
from reflex.event import no_args_event_spec, passthrough_event_spec

_UI = "$/public/ui/evaluations"


class Scorers(rx.Component):
    """The open flow's scorers, and the forms that add and change them."""

    library = f"{_UI}/Scorers.jsx"
    tag = "Scorers"

    datasets: rx.Var[Any]  # whose columns the forms offer
    top_level_only: rx.Var[bool]  # it is hidden while a sub-flow is open
    on_edit: rx.EventHandler[no_args_event_spec]


class ModelNameInput(rx.Component):
    """Takes the name of a model, inside another form."""

    library = f"{_UI}/ModelNameInput.jsx"
    tag = "ModelNameInput"

    on_name: rx.EventHandler[passthrough_event_spec(str)]


class Comparison(rx.Component):
    """An evaluation's progress, scores, confusion matrix and rows. Its children are the buttons of its header."""

    library = f"{_UI}/Comparison.jsx"
    tag = "Comparison"

    evaluation: rx.Var[dict[str, Any]]
    variants: rx.Var[list[dict[str, Any]]]
    matrices: rx.Var[dict[str, Any]]
    rows: rx.Var[dict[str, Any]]
    params: rx.Var[dict[str, str]]
    on_narrow: rx.EventHandler[passthrough_event_spec(dict[str, str])]
    on_stop: rx.EventHandler[no_args_event_spec]
    on_resume: rx.EventHandler[no_args_event_spec]
