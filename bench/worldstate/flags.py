"""The flags that WorldState-Bench's stages share. `cases.loading.load_cases` takes their values."""

import click

cases_option = click.option(
    "--cases",
    "source",
    metavar="SOURCE",
    help="`standard`, `hard`, a world file, a folder of cases, or a data set's name on huggingface.co.",
)
only_option = click.option("--only", metavar="ID,ID", help="Only these cases. An id may be a glob, such as 'B0*'.")
