"""The generated package and the manual's. `.ci/check-new-plugin` installs both for real."""

import json
import runpy
import tomllib
from pathlib import Path

import pytest

from hookprop.components.registry import installed

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "hookprop-ripple"


def run_its_tests(folder, pattern):
    (path,) = (folder / "tests").glob(pattern)
    tests = [test for name, test in runpy.run_path(path).items() if name.startswith("test_")]
    assert len(tests) >= 2
    for test in tests:
        test()


def declare(write, folder):
    """Writes the metadata that installing would."""
    project = tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
    ((name, module),) = project["entry-points"]["hookprop"].items()
    write(f"site/{module}-0.dist-info/METADATA", f"Name: {project['name']}\nVersion: 0\n")
    write(f"site/{module}-0.dist-info/entry_points.txt", f"[hookprop]\n{name} = {module}\n")


def test_both_packages_pass_their_tests_and_are_found(cli, write, tmp_path, monkeypatch, request):
    assert cli("new-plugin", "My-Gate").returncode == 0
    made = tmp_path / "My-Gate"
    for folder, source in ((made, made / "src"), (EXAMPLE, EXAMPLE)):
        monkeypatch.syspath_prepend(source)
        run_its_tests(folder, "test_*.py")
    for folder in (made, EXAMPLE):
        declare(write, folder)
    monkeypatch.syspath_prepend(tmp_path / "site")
    installed.cache_clear()
    request.addfinalizer(installed.cache_clear)

    (listed,) = json.loads(cli("list", "my_gate", "--json").stdout)["activations"]
    assert listed["plugin"] == "my_gate (hookprop-my-gate)"
    assert cli("values", "relu", "--at", "2").stdout == "relu(2) = 2\n"
    assert cli("check", made / "src/hookprop_my_gate/__init__.py").returncode == 0


def test_nothing_is_overwritten(cli, write, tmp_path):
    write("mine/README.md", "my notes")
    write("file", "my notes")
    for arguments in (["mine"], ["other", "--out", "mine"], ["file"]):
        done = cli("new-plugin", *arguments)
        assert done.returncode == 2 and "not an empty folder" in done.stderr
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["my notes"] * 2


@pytest.mark.parametrize(
    "name", ["../up", "a b", "3d", "class", "", "é", "a" * 99, "relu", "np", "epoch_end", "losses"]
)
def test_a_name_that_would_not_work_is_refused(cli, tmp_path, name):
    done = cli("new-plugin", name)
    assert done.returncode == 2 and "such as my_" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("signature", "name", "reason"),
    [("x: int", "run", "has a command of that name"), ("x: 'Missing'", "odd", "Missing")],
)
def test_a_bad_command_harms_no_other(python, write, signature, name, reason):
    write("site/bad-0.dist-info/METADATA", "Name: bad\nVersion: 0\n")
    write("site/bad-0.dist-info/entry_points.txt", "[hookprop]\nbad = bad\n")
    write(
        "site/bad.py",
        f"""
        import hookprop
        def command({signature}): ...
        @hookprop.hookimpl
        def register_commands():
            return [hookprop.Command(command, name={name!r})]
        """,
    )
    done = python("-m", "hookprop", "--help", PYTHONPATH="site")
    assert done.returncode == 0 and "watch" in done.stdout and "Run a scenario" in done.stdout
    assert f"{name!r} of the plugin bad (bad) is left out" in done.stderr and reason in done.stderr
