import json

import pytest
from click.testing import CliRunner

from stateworld.client.commands import main
from stateworld.core import StateworldError
from stateworld.core.host import PluginHost
from support import GAMES, stateworld

HOOK = "from stateworld.core import *\n@hookimpl\ndef {}():\n    {}\n"


def in_process(*arguments):
    return CliRunner().invoke(main.stateworld, arguments, catch_exceptions=False).stdout


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ('raise OSError("no GPU")', "OSError: no GPU"),
        ("import sys; print('bye'); sys.exit(3)", "SystemExit: 3"),
        ("def (", "SyntaxError"),
        ("", "implements no hook"),
        (HOOK.format("register_game", "return []"), "Did you mean 'register_games'?"),
        (HOOK.format("register_games", "return 1 / 0"), "ZeroDivisionError"),
        (HOOK.format("register_games", "return ['vault']"), "must be an Entry"),
        (HOOK.format("register_games", "return [Entry('vault', print)]"), "stateworld:games has that name already"),
        (HOOK.format("register_renderers", "return [Entry('none', print)]"), "has that name already"),
    ],
)
def test_a_broken_plugin_is_reported_and_stops_nothing_else(install_plugin, source, problem):
    install_plugin("a_broken_one", source)
    listed = {plugin["name"]: plugin for plugin in json.loads(in_process("plugins", "--json"))}
    assert problem in listed["a_broken_one"]["problems"][0]
    assert listed["games"]["provides"] == [{"kind": "game", "name": name} for name in GAMES]
    played = in_process("run", "vault", "--script", "open_chest", "--backend", "none", "--json")
    assert json.loads(played)["rules"] == ["chest_holds"]


def test_strict_mode_raises(install_plugin):
    install_plugin("broken", 'raise OSError("no GPU")')
    result = stateworld("plugins", "--strict")
    assert (result.returncode, "Traceback" in result.stderr, "no GPU" in result.stderr) == (1, True, True)
    assert stateworld("--help").returncode == 0


def test_a_clash_costs_only_the_name_that_clashes(install_plugin):
    install_plugin(
        "rival", HOOK.format("register_games", "return [Entry('vault', print), Entry('mine', lambda o: 1 / 0)]")
    )
    host = PluginHost.load()
    assert host.games.create("vault", {}).info.title == "The Vault"
    with pytest.raises(StateworldError, match="the game 'mine' failed to start: ZeroDivisionError"):
        host.games.create("mine", {})
    listing = stateworld("games", "--json")
    assert ([game["id"] for game in json.loads(listing.stdout)], "mine does not load" in listing.stderr) == (
        GAMES,
        True,
    )
