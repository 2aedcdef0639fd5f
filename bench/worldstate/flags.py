"""The flags that WorldState-Bench's stages share."""

import click

cases_option = click.option(
    "--cases",
    "source",
    metavar="SOURCE",
    help="`standard`, `hard`, a world file, a folder of cases, or a data set's name on huggingface.co.",
)
allow_outside_option = click.option(
    "--allow-outside", is_flag=True, help="Follow clips that are links out of their folder, as the official tool's are."
)
