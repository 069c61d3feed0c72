import pytest

from legajo.errors import ConfigError


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('langauges = ["es"]', 'Did you mean "languages"'),
        ("[departments.ventas]\nmax_chars = 4000", 'departments.ventas: unknown key "max_chars". Did you mean "max_'),
        ("[departments.ventas]\nmax_chars_per_note = 0", "departments.ventas.max_chars_per_note"),
        ('[search]\nmode = "fuzzy"', "search.mode"),
        ("[search]\nthreshold = nan", "search.threshold"),
        ("[agents.a.search]\ncount = { default = 9, max = 3 }", "count.default is over count.max"),
        ("languages = [", "cannot be read as TOML"),
    ],
)
def test_a_wrong_setting_is_named(open_workspace, root, settings, message):
    with pytest.raises(ConfigError, match=message) as raised:
        open_workspace(settings)
    assert "legajo.toml" in str(raised.value)
    assert [file.name for file in root.iterdir()] == ["legajo.toml"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_settings_as_windows_saves_them(open_workspace, root, encoding):
    (root / "legajo.toml").write_bytes('[departments."Jurídico"]\r\nmax_chars_per_note = 5\r\n'.encode(encoding))
    memory = open_workspace().memory
    memory.write_semantic("jurídico/a", "0123456789")
    assert "Truncated: 5 of 10" in memory.load_all_semantic()
