"""The `biont` command. It imports little, so that it starts at once; heavy commands import inside themselves."""

import sys

import click

import biont
from biont.cli import (
    channels,
    copies,
    creatures,
    evolution,
    garden,
    genomes,
    github,
    grants,
    hosting,
    k10,
    mcp,
    mcp_servers,
    memory,
    recall,
    reports,
    reviews,
    schedules,
    services,
    settings,
    shell,
    skills,
    systemd,
    tasks,
    upgrading,
    voice,
    will,
)
from biont.errors import BiontError


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(biont.__version__, prog_name="biont")
def cli() -> None:
    """Run AI agents that live for months, inside a budget and a sandbox."""


MODULES = (
    hosting, creatures, will, schedules, grants, channels, memory, recall, reviews, evolution, tasks, reports, settings,
    genomes, upgrading, services, github, mcp, mcp_servers, skills, garden, copies, k10, voice, systemd, shell,
)  # fmt: skip
for module in MODULES:
    for command in module.COMMANDS:
        cli.add_command(command)


def main() -> None:
    try:
        sys.exit(cli(prog_name="biont", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        click.echo(f"biont: {error.format_message()}", err=True)
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(130)
    except (BiontError, OSError) as error:
        sys.exit(f"biont: {error}")
