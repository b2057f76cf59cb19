"""An outside package adds a check, with the code in docs/writing-a-check.md."""

import re
import runpy
import sys
import tomllib
from pathlib import Path

import pytest

from dlos import ConfigError, Guard

PAGE = (Path(__file__).parents[1] / "docs" / "writing-a-check.md").read_text("utf-8")
MODULE, USAGE = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
POINTS = tomllib.loads(re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)[0])["project"]["entry-points"]["dlos.checks"]
WRONG = "The split is 60% rent and 50% food in all."


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays a package out as pip does, in a folder on the path."""

    def lay_out(module=MODULE, points=POINTS):
        (tmp_path / "shares.py").write_text(module, "utf-8")
        info = tmp_path / "shares-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: shares\nVersion: 1.0\n")
        lines = "".join(f"{name} = {target}\n" for name, target in points.items())
        (info / "entry_points.txt").write_text(f"[dlos.checks]\n{lines}")
        monkeypatch.syspath_prepend(tmp_path)

    yield lay_out
    sys.modules.pop("shares", None)


def test_an_installed_check_runs_beside_the_built_in_ones(guard, install, make_guard):
    install()
    extended = make_guard()
    assert {check.name for check in extended.checks} == {"shares", *(check.name for check in guard.checks)}
    verdict = extended.check(WRONG)
    [finding] = [finding for finding in verdict.findings if finding.check == "shares"]
    assert (finding.code, finding.evidence[0].text) == ("miscalculation", "60% + 50% = 110%")
    assert verdict.decision != "PASS"


def test_the_checks_setting_picks_it_or_leaves_it_out(guard, install, make_guard):
    install()
    alone = make_guard(checks=["shares"])
    assert alone.check(WRONG).decision == "REWRITE"
    right = alone.check(WRONG.replace("50", "40"))
    assert (right.decision, right.scores.fcs) == ("PASS", 1)
    assert make_guard(checks=["arithmetic"]).check(WRONG).decision == "PASS"


def test_a_check_that_fails_shows_in_the_verdict(guard, install, make_guard):
    install(MODULE.replace("total == 100", "total / 0"))
    verdict = make_guard(checks=["shares"]).check(WRONG)
    assert (verdict.decision, [error.source for error in verdict.errors]) == ("REWRITE", ["shares"])


def test_a_check_that_cannot_be_loaded_is_named(guard, install):
    install(points={"shares": "shares:Missing"})
    with pytest.raises(ConfigError, match=r"'shares' could not be loaded.*Missing"):
        Guard()


def test_the_page_s_usage_prints_what_it_says(guard, install, make_guard, tmp_path, monkeypatch, capsys):
    install(points={})
    monkeypatch.setattr("dlos.Guard", make_guard)
    (tmp_path / "usage.py").write_text(USAGE, "utf-8")
    runpy.run_path(str(tmp_path / "usage.py"))
    assert f"# {capsys.readouterr().out}" in USAGE


@pytest.mark.parametrize(("output", "right"), re.findall(r"^\| [^|]+ \| `(.+)` \| `(.+)` \|$", PAGE, re.MULTILINE))
def test_the_page_s_miscalculations_are_found(make_guard, output, right):
    [finding] = make_guard(checks=["arithmetic"]).check(output).findings
    assert finding.evidence[0].text.endswith(f" = {right}")
