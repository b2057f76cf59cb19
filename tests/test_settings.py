"""Where settings come from, and which source wins."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from dlos.errors import ConfigError
from dlos.settings import Settings, Weights, load_settings
from dlos.store.location import locate


@pytest.fixture
def config(tmp_path, monkeypatch):
    """Writes a settings file that is not in the working folder."""
    monkeypatch.chdir(tmp_path)
    file = tmp_path / "配置 100%?" / "dlos.toml"
    file.parent.mkdir()

    def write(text):
        file.write_text(text, "utf-8")
        return file.relative_to(tmp_path)

    return write


def test_tables_are_merged_key_by_key_however_each_source_spells_them(config, monkeypatch):
    file = config('[severity]\nrefuted.money = "BLOCK"\nrecord-conflict = "PASS"\n[weights]\nFCS = 0.5')
    monkeypatch.setenv("DLOS_SEVERITY__REFUTED__DATE", "PASS")
    monkeypatch.setenv("DLOS_SEVERITY__RECORD_CONFLICT", "BLOCK")
    monkeypatch.setenv("DLOS_WEIGHTS__RCS", "0.2")
    settings = load_settings(file)
    assert settings.severity == {"refuted.money": "BLOCK", "refuted.date": "PASS", "record-conflict": "BLOCK"}
    assert settings.weights == Weights(fcs=0.5, rcs=0.2)
    assert load_settings(file, severity={"refuted": "REWRITE", "record_conflict": "REWRITE"}).severity == {
        "refuted": "REWRITE",
        "record-conflict": "REWRITE",
    }


def test_variables_set_a_code_and_one_of_its_kinds(monkeypatch):
    monkeypatch.setenv("DLOS_CUTOFF__REFUTED", "0.9")
    monkeypatch.setenv("DLOS_CUTOFF__REFUTED__MONEY", "0.3")
    assert load_settings().cutoff == {"refuted": 0.9, "refuted.money": 0.3}


def test_a_misspelt_variable_is_named_and_others_are_not(monkeypatch, caplog):
    for name in ("DLOS_BLOK_FROM", "DLOS_SERVICE_HOST", "DLOS_PORT_8000_TCP", "DLOS_URL", "DLOS_DEBUG"):
        monkeypatch.setenv(name, "0.7")
    assert load_settings().block_from == 0.5
    assert caplog.messages == ["DLOS_BLOK_FROM is not a setting, and is ignored: did you mean DLOS_BLOCK_FROM?"]


def test_a_database_counts_from_the_file_unless_the_working_folder_has_it(config, tmp_path, caplog):
    file = config('database_url = "sqlite:///checks.db"')
    beside = tmp_path / file.parent / "checks.db"
    assert locate(load_settings(file)).database == str(beside)
    for path in (beside, here := tmp_path / "checks.db"):
        path.touch()
    assert locate(load_settings(file)).database == str(here)
    assert str(here) in caplog.text
    assert locate(load_settings(config('database_url = "sqlite:////var/checks.db"'))).database == "/var/checks.db"


def test_json_is_read_under_any_name(config):
    assert load_settings(config('\ufeff {"block_from": 0.6}')).block_from == 0.6


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("block_from: 0.6", "not valid TOML"),
        ("threads = " + "9" * 5000, "not valid TOML"),
        ("cutoff = 0.7", "as in cutoff.refuted"),
        ("weights = [0.4, 0.3, 0.3]", "as in weights.fcs"),
        ('rules = "~no-such-user/rules.toml"', "rules is not a usable path"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_explained(config, text, cause):
    with pytest.raises(ConfigError, match=cause):
        load_settings(config(text))


def test_an_error_does_not_repeat_a_key():
    with pytest.raises(ValidationError, match="api_key") as caught:
        Settings(api_key="hunter2é")
    assert "hunter2" not in str(caught.value)


VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text("~/.\0a1:", max_size=4) | st.just("sqlite:///\0"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["refuted", "money", "fcs"]), inner),
    max_leaves=3,
)


def test_any_file_gives_settings_or_a_config_error(config):
    @given(st.sampled_from(list(Settings.model_fields)), VALUES)
    def loads(name, value):
        with suppress(ConfigError):
            assert name in load_settings(config(json.dumps({name: value}))).model_fields_set

    loads()
