"""Commands for whoever keeps an installation running."""

import typer

app = typer.Typer()
