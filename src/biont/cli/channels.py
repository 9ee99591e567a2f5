"""`biont chat` and `biont telegram`."""

import sys

import click

from biont.cli.client import Client
from biont.cli.creatures import name_argument
from biont.cli.output import json_option, show, show_json
from biont.errors import BiontError


@click.command()
@name_argument
def chat(name: str) -> None:
    """Talk with a creature, watch it work and steer it."""
    view = Client().request("GET", "creatures", name, "console")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BiontError(f"The console needs a terminal. From a script, use: biont say {view['name']} TEXT --wait")
    from biont.cli.console import Console

    Console(view).run()


@click.command()
@click.option("--unpair", is_flag=True, help="Forget the paired owner, and whatever was held for them.")
@json_option
def telegram(unpair: bool, as_json: bool) -> None:
    """Show the code that pairs you with your Telegram bot, or how the bot is doing."""
    client = Client()
    if unpair:
        client.request("DELETE", "channels", "telegram", "pairing")
        return show_json({"state": "unpaired"}) if as_json else show("Unpaired. To pair again: biont telegram")
    [health] = [each for each in client.request("GET", "channels") if each["name"] == "telegram"]
    invitation = client.request("POST", "channels", "telegram", "pairing")
    if as_json:
        return show_json(invitation or health)
    if not invitation:
        return show(f"Telegram is {health['state']}. {health['detail']}")
    show(
        f"Send this code to @{invitation['bot']} within {invitation['seconds'] / 60:.0f} minutes: {invitation['code']}"
    )
    show(f"Or open {invitation['link']}\nWhoever sends it first commands your creatures, so keep it to yourself.")


COMMANDS = [chat, telegram]
