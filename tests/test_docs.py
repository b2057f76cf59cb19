"""The examples in the manual run, and imports point one way."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from dlos.settings import Settings, load_settings

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", "README.zh-CN.md", "docs/verdicts.md", "docs/settings.md", "docs/commands.md"]
LAYERS = [
    {"errors", "types", "cores"},
    {"case", "rows", "transport"},
    {"labelled", "settings"},
    {"text"},
    {"record"},
    {"evidence"},
    {"models"},
    {"sources"},
    {"checks"},
    {"policy", "evaluation"},
    {"trace"},
    {"store", "repair"},
    {"regime"},
    {"guard"},
    {"audit", "train", "scale"},
    {"learn", "proxy"},
    {"server", "integrations"},
    {"cli", "__main__"},
]


def blocks(language, pages=PAGES):
    text = "".join((ROOT / page).read_text("utf-8") for page in pages)
    return list(dict.fromkeys(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)))


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples(code, guard, monkeypatch):
    guard.prepare()
    monkeypatch.setattr("dlos.guard.load_verifier", lambda settings: guard._loaded)
    assert "assert" in code
    exec(code, {})


@pytest.mark.parametrize("line", [line for block in blocks("sh") for line in block.splitlines() if "dlos " in line])
def test_shell_examples(line):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(line, shell=True, cwd=ROOT, env=env, capture_output=True, text=True)
    assert result.returncode == line.endswith(("# REWRITE", "# BLOCK")), result.stdout + result.stderr


def test_every_setting_is_in_the_manual_and_its_file_loads(tmp_path):
    page = "".join(file.read_text("utf-8") for file in ROOT.glob("docs/*.md"))
    assert [name for name in Settings.model_fields if f"`{name}`" not in page] == []
    (tmp_path / "dlos.toml").write_text(blocks("toml", ["docs/settings.md"])[0])
    assert load_settings(tmp_path / "dlos.toml").severity["refuted.money"] == "BLOCK"


def test_imports_point_one_way():
    level = {name: at for at, names in enumerate(LAYERS) for name in names}
    package = ROOT / "src" / "dlos"
    for file in set(package.rglob("*.py")) - {package / "__init__.py"}:
        own = file.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("dlos."):
                assert level[node.module.split(".")[1]] <= level[own], f"{file} imports {node.module}"
