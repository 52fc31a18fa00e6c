"""Commands on the ways in and out."""

import typer

app = typer.Typer()
