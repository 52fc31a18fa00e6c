"""The list of datasets, and the page of one."""

import reflex as rx

from studio.components.basics import loading
from studio.components.shell import crumb, not_found, shell
from studio.components.widgets import DatasetList, DatasetPage
from studio.states.datasets import DatasetsState
from studio.states.live import LiveState


def datasets_page() -> rx.Component:
    return shell(DatasetList.create(loading(), projects=DatasetsState.projects, revision=LiveState.revision))


def dataset_page() -> rx.Component:
    missing = not_found("dataset", "It may have been deleted.")
    return shell(
        DatasetPage.create(loading(), missing, revision=LiveState.revision),
        title_content=[crumb(rx.el.a("Datasets", href="/datasets"))],
    )
