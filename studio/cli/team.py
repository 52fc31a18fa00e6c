"""Commands on accounts, their tokens, and the audit log."""

import getpass
import sys
from datetime import datetime
from typing import Annotated, Literal

import typer

from engine.errors import WaylineError
from engine.values import shorten
from studio.cli.output import Json, complain, print_json, say
from studio.services import open_configured_store

user = typer.Typer(help="Keep the accounts. With the first, the studio asks everyone to sign in.", no_args_is_help=True)
token = typer.Typer(help="Keep the API tokens, with which programs act as an account.", no_args_is_help=True)

Role = Literal["admin", "editor", "approver"]


@user.command("add")
def add_user(
    name: str, role: Annotated[Role | None, typer.Option(help="The first is an admin, and the others editors.")] = None
) -> None:
    """Add an account. Its password is asked for, or read from standard input."""
    accounts = open_configured_store().accounts
    account = accounts.add(name, _password(), role or ("editor" if accounts.exist() else "admin"))
    complain(f'Added "{account.name}" as an {account.role}.')


@user.command("list")
def list_users() -> None:
    """List the accounts and their roles."""
    for account in open_configured_store().accounts.all():
        say(f"{account.name}  {account.role}")


@user.command("role")
def set_role(name: str, role: Role) -> None:
    """Give an account another role."""
    open_configured_store().accounts.set_role(name, role)


@user.command("password")
def set_password(name: str) -> None:
    """Give an account a new password, and sign it out everywhere."""
    open_configured_store().accounts.set_password(name, _password())


@user.command("remove")
def remove_user(name: str) -> None:
    """Remove an account and its tokens."""
    open_configured_store().accounts.remove(name)


@token.command("add")
def add_token(name: Annotated[str, typer.Argument(help="The account.")], label: str) -> None:
    """Print a new token. It cannot be shown again."""
    say(open_configured_store().accounts.add_token(name, label))


@token.command("list")
def list_tokens() -> None:
    """List the tokens' ids, accounts and labels."""
    for row in open_configured_store().accounts.tokens():
        say(f"{row.id}  {row.holder}  {row.label}")


@token.command()
def revoke(id: str) -> None:
    """Make a token useless, at once."""
    open_configured_store().accounts.revoke(id)


def audit(
    limit: Annotated[int, typer.Option(min=1, max=10_000_000, help="How many entries.")] = 100, json: Json = False
) -> None:
    """Show who decided, published and changed what, newest first."""
    rows = open_configured_store().audit.page(limit)
    if json:
        print_json([row.model_dump() for row in rows])
    for row in () if json else rows:
        line = f"{datetime.fromtimestamp(row.time):%Y-%m-%d %H:%M:%S} {row.who} {row.action} {row.subject}"
        say(shorten(f"{line} ({row.detail})" if row.detail else line, 1000))  # one line, whatever a comment holds


def _password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    if (password := getpass.getpass("Password: ")) != getpass.getpass("Once more: "):
        raise WaylineError("The two passwords differ. Try again.")
    return password
