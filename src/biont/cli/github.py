"""The command for a creature's GitHub repositories."""

import click

from biont.cli.client import Client
from biont.cli.creatures import name_argument


@click.command()
@name_argument
@click.argument("repos", nargs=-1, metavar="[OWNER/REPO]...")
@click.option("--remove", is_flag=True, help="Take these repositories away.")
@click.option("--standing/--no-standing", default=None, help="Its own branches and pull requests need no review.")
@click.option("--mirror", metavar="OWNER/REPO", help="Push its lineage and version tags there, now.")
def github(name: str, repos: tuple[str, ...], remove: bool, standing: bool | None, mirror: str | None) -> None:
    """Show and change the GitHub repositories that a creature may work on."""
    client, path = Client(), ("creatures", name, "github")
    now, named = client.request("GET", *path), {each.strip().lower() for each in repos}
    if repos or standing is not None:
        kept = set(now["repos"]) - named if remove else set(now["repos"]) | named
        wanted = {"repos": sorted(kept), "standing": now["standing"] if standing is None else standing}
        now = client.request("PUT", *path, body=wanted)
    if mirror:
        client.request("POST", *path, "mirror", body={"repo": mirror})
        click.echo(f"Mirrored to {mirror}.")
    click.echo(f"Repositories: {', '.join(now['repos']) or 'none'}")
    click.echo(f"Its own branches and pull requests {'need no' if now['standing'] else 'wait for'} review.")
    click.echo("Pull requests: {opened} opened, {merged} merged.".format(**client.request("GET", *path, "pulls")))


COMMANDS = [github]
