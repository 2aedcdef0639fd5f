"""The flags of every stage that has workers."""

import click

ray_option = click.option("--ray", metavar="ADDRESS", help="Spread the work over a Ray cluster: HOST:PORT, or `auto`.")
workers_option = click.option(
    "--workers",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="How many to work at once, each with its own model. On Ray, one for each GPU by default.",
)
