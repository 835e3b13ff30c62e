"""The generated reference pages are current, and every option and configuration key is described."""

import pytest

from highlightd.cli.main import COMMAND_SUMMARIES
from tools.generate_references import (
    DOCS_DIRECTORY,
    PAGE_RENDERERS,
    build_command_parser,
    list_config_tables,
    read_field_docstrings,
)


@pytest.mark.parametrize("file_name", PAGE_RENDERERS)
def test_page_is_up_to_date_in_any_environment(file_name, monkeypatch, tmp_path):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("FORCE_COLOR", "1")
    for variable in ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    committed_text = (DOCS_DIRECTORY / file_name).read_text(encoding="utf-8")
    assert committed_text == PAGE_RENDERERS[file_name](), "run `python -m tools.generate_references`"


@pytest.mark.parametrize("command_name", COMMAND_SUMMARIES)
def test_every_argument_has_help_text(command_name):
    actions = build_command_parser(command_name)._actions
    undescribed = [
        action.dest for action in actions if not (action.help or "").split("default:")[0].strip("( ")
    ]
    assert actions and undescribed == []


def test_every_configuration_table_and_key_has_a_description():
    tables = list_config_tables()
    table_names = {heading.strip("`[]") for heading, _, _ in tables}
    assert {"analysis", "rules", "playback", "export"} < table_names
    for index, (heading, description, table) in enumerate(tables):
        keys = {field.name for field in table.fields} - (table_names if index == 0 else set())
        described_keys = {name for name, text in read_field_docstrings(table.cls).items() if text}
        assert description, f"the struct of {heading} has no docstring"
        assert keys - described_keys == set(), f"keys in {heading} have no attribute docstring"
