import asyncio
import json
import shlex
from types import SimpleNamespace

import mcp
import pytest

from legajo import LegajoError
from legajo.errors import collecting
from legajo.integrations import claude_code
from legajo.integrations.claude_code import Setup, plan

THEIR_HOOK = {"type": "command", "command": "echo ñ"}
SETTINGS = {"permissions": {"allow": ["Bash(ls)"]}, "hooks": {"UserPromptSubmit": [{"hooks": [THEIR_HOOK]}]}}
SERVERS = {"mcpServers": {"other": {"command": "other"}}}


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    return folder


def write(file, content, indent=2):
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(content, indent=indent, ensure_ascii=False) + "\n", encoding="utf-8")


def files_in(folder):
    return {str(file.relative_to(folder)): file.is_file() and file.read_bytes() for file in folder.rglob("*")}


def apply(project, setup):
    for file in plan(project, setup):
        file.save()


def prompt_hooks(file):
    return [hook for group in json.loads(file.read_bytes())["hooks"]["UserPromptSubmit"] for hook in group["hooks"]]


def test_it_merges_shows_the_change_and_undoes_to_the_byte(legajo, project, home):
    write(project / ".claude/settings.json", SETTINGS, indent=4)
    write(project / ".mcp.json", SERVERS, indent="\t")
    before = files_in(project)

    def install(*options, code=0):
        return legajo("install", "claude-code", "--project", project, *options, env=home, code=code)

    assert '+        "PostToolUseFailure": [' in install("--dry-run").stdout
    assert 'No agent "nobody"' in install("--agent", "nobody", code=1).stderr
    assert files_in(project) == before
    install()
    installed = files_in(project)
    assert json.loads(installed[".claude/settings.json"])["permissions"] == SETTINGS["permissions"]
    assert prompt_hooks(project / ".claude/settings.json")[0] == THEIR_HOOK
    assert list(json.loads(installed[".mcp.json"])["mcpServers"]) == ["other", "legajo"]
    assert json.loads(install("--json").stdout) == {"changes": {}, "written": False}
    assert files_in(project) == installed
    install("--undo")
    assert files_in(project) == before


def test_the_server_it_adds_starts_and_undo_leaves_no_file(legajo, project, home):
    legajo("--key", "lgj_private", "install", "claude-code", "--project", project, env=home)
    assert not any(b"lgj_private" in content for content in files_in(project).values() if content)
    entry = json.loads((project / ".mcp.json").read_bytes())["mcpServers"]["legajo"]
    (project / "legajo.py").write_text("raise SystemExit('the project has a module of the same name')")

    async def names():
        started = mcp.StdioServerParameters(command=entry["command"], args=entry["args"], cwd=project, env=home)
        async with mcp.Client(started) as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    assert "recall" in asyncio.run(names())
    legajo("install", "claude-code", "--project", project, "--undo", env=home)
    assert list(files_in(project)) == ["legajo.py"]


@pytest.mark.parametrize("text", ['{"hooks": {},}', "[]", '{"hooks": []}', '{"hooks": {"SessionStart": "x"}}'])
def test_a_malformed_file_is_named_and_nothing_is_written(project, root, text):
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").write_text(text)
    before = files_in(project)
    with pytest.raises(LegajoError, match=r"Fix .*settings\.json"):
        apply(project, Setup(root, None, "default", local=False))
    assert files_in(project) == before


def test_installing_again_replaces_ours_and_keeps_the_users_changes(project, tmp_path):
    file, odd = project / ".claude/settings.json", tmp_path / 'Ana\'s "firm" $HOME; ñ'
    apply(project, Setup(tmp_path, None, "default", local=False))
    edited = json.loads(file.read_bytes())
    edited["hooks"]["UserPromptSubmit"][0]["hooks"][0]["timeout"] = 5
    edited["hooks"]["UserPromptSubmit"][0]["hooks"].append(THEIR_HOOK)
    write(file, edited)
    apply(project, Setup(odd, None, "help", local=False))
    ours, theirs = prompt_hooks(file)
    assert (shlex.split(ours["command"])[-2:], ours["timeout"], theirs) == ([str(odd), "--agent=help"], 5, THEIR_HOOK)
    apply(project, Setup(odd, None, "help", local=True))
    assert (prompt_hooks(file), len(prompt_hooks(project / ".claude/settings.local.json"))) == ([THEIR_HOOK], 1)


def test_a_server_of_the_same_name_and_a_linked_file_are_respected(project, root, tmp_path):
    theirs = {"mcpServers": {"legajo": {"command": "uvx", "args": ["legajo", "mcp"]}}}
    write(project / ".mcp.json", theirs)
    write(tmp_path / "dotfiles.json", SETTINGS)
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").symlink_to(tmp_path / "dotfiles.json")
    with collecting() as notices:
        apply(project, Setup(root, None, "default", local=False))
        assert len(prompt_hooks(tmp_path / "dotfiles.json")) == 2
        apply(project, None)
    assert "left as it is" in notices[0]
    assert json.loads((project / ".mcp.json").read_bytes()) == theirs


def test_on_windows_a_hook_is_run_without_a_shell(project, root, monkeypatch):
    setup, python = Setup(root, None, "default", local=False), r"C:\Users\Ana O'Neil\python.exe"
    apply(project, setup)
    monkeypatch.setattr(claude_code, "sys", SimpleNamespace(platform="win32", executable=python))
    apply(project, setup)
    [hook] = prompt_hooks(project / ".claude/settings.json")
    assert (hook["command"], hook["args"][-2:]) == (python, [str(root), "--agent=default"])
    apply(project, None)
    assert not (project / ".claude/settings.json").exists()
