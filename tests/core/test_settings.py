import pytest

from stateworld.core import StateworldError
from stateworld.core.settings import load_settings


def test_each_layer_overrides_those_before_it(settings_file, monkeypatch):
    assert (load_settings().backend, load_settings().size) == ("clay", (832, 480))
    settings_file.write_text(
        'backend = "file"\r\nsize = "64x64"\r\nlanguage = "é"\r\nruns = "my runs"\r\n[options.x]\r\na = 1\r\nb = 1',
        encoding="utf-8-sig",
    )
    monkeypatch.delenv("STATEWORLD_RUNS")
    monkeypatch.setenv("STATEWORLD_BACKEND", "variable")
    monkeypatch.setenv("STATEWORLD_SIZE", "32x32")
    monkeypatch.setenv("STATEWORLD_OPTIONS__X__B", "2")
    settings = load_settings(backend="flag", size=None)
    assert (settings.backend, settings.size, settings.language) == ("flag", (32, 32), "é")
    assert (settings.runs, settings.options_for("x")) == (settings_file.parent / "my runs", {"a": 1, "b": 2})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('\nbakend = "x"', r"settings\.toml:2: bakend: unknown key 'bakend'. Did you mean 'backend'"),
        ("cut_every = -1", "expected a whole number, 0 or more"),
        ('keyframes = "cley"', "Did you mean 'clay'"),
        ('runs = "C:\\Users\\me"', "Write a Windows path with /"),
        ("backend = 3", "expected text in quotes"),
        ('size = "833x480"', r"settings\.toml:1: size: .*even sides"),
    ],
)
def test_a_mistake_in_the_file(settings_file, text, message):
    settings_file.write_text(text)
    with pytest.raises(StateworldError, match=message):
        load_settings()


def test_an_unknown_variable(monkeypatch):
    monkeypatch.setenv("STATEWORLD_BAKEND", "x")
    with pytest.raises(StateworldError, match="Did you mean 'STATEWORLD_BACKEND'"):
        load_settings()


def test_variables_are_read_as_the_type_of_their_setting(monkeypatch):
    monkeypatch.setenv("STATEWORLD_CUT_EVERY", " 0")
    monkeypatch.setenv("STATEWORLD_LOOK_AHEAD", "False")
    assert (load_settings().cut_every, load_settings().look_ahead) == (0, False)
    assert load_settings(look_ahead=True).look_ahead is True
    monkeypatch.setenv("STATEWORLD_LOOK_AHEAD", "maybe")
    with pytest.raises(StateworldError, match="STATEWORLD_LOOK_AHEAD: expected true or false, but found 'maybe'"):
        load_settings()


def test_a_variable_reaches_an_entry_with_a_dash_in_its_name(settings_file, monkeypatch):
    settings_file.write_text("[options.wan-vace]\nsteps = 4\nframes = 9")
    monkeypatch.setenv("STATEWORLD_OPTIONS__WAN_VACE__STEPS", "2")
    assert load_settings().options_for("wan-vace") == {"steps": 2, "frames": 9}


def test_a_folder_may_start_with_a_tilde_that_names_nobody(monkeypatch):
    monkeypatch.setenv("STATEWORLD_RUNS", "~no such user/runs")
    assert load_settings().runs.name == "runs"
