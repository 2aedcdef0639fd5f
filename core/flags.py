"""Flags that the built-in commands and those of plugins share, and the plugins and settings that they choose."""

from pathlib import Path

import click

from stateworld.core import log
from stateworld.core.host import NO_BACKEND, PluginHost
from stateworld.core.settings import CLAY, NONE, Settings, load_settings

FILE = click.Path(path_type=Path, dir_okay=False)
FOLDER = click.Path(path_type=Path, file_okay=False)


def _raise_verbosity(context: click.Context, option: click.Parameter, count: int) -> None:
    log.set_verbosity(log.verbosity() + count)


verbose_option = click.option(
    "-v", "--verbose", count=True, expose_value=False, callback=_raise_verbosity, help="Log more; -vv for tracebacks."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")
backend_option = click.option("--backend", metavar="NAME", help="The video backend; `none` for rules alone.")
model_option = click.option("--model", metavar="NAME", help="The language model for typed lines and characters.")
observer_option = click.option("--observer", metavar="NAME", help="What watches each clip; `none` for nothing.")
size_option = click.option("--size", metavar="WxH", help="The size of clips.")


def load_environment(**flags: str | bool | None) -> tuple[PluginHost, Settings]:
    """The plugins and the settings, once each name in the settings is known to exist."""
    host, settings = PluginHost.load(), load_settings(**flags)
    if settings.backend != NO_BACKEND:
        host.renderers.find(settings.backend)
    if settings.model:
        host.models.find(settings.model)
        host.voices.find(settings.voices)
    if settings.observer:
        host.observers.find(settings.observer)
    if settings.proxy not in (CLAY, NONE):
        host.proxies.find(settings.proxy)
    if settings.draft not in (CLAY, NONE):
        host.renderers.find(settings.draft)
    return host, settings
