import json
from pathlib import Path

import pytest

SNAKE = """
    import numpy as np
    import hookprop

    def snake(x, a=1.0):
        return x + np.sin(a * x) ** 2 / a

    @hookprop.hookimpl
    def register_activations():
        return [hookprop.Activation(snake, learn=["a"])]

    @hookprop.hookimpl
    def post_backprop(run, gradients):
        print("a plugin may chatter")
        for g in gradients.weights:
            np.clip(g, -1, 1, out=g)
"""


@pytest.mark.parametrize("name", ["ocr", "autoencoder", "noisy-autoencoder", "random-autoencoder"])
def test_a_plugin_file_works_on_each_pattern_scenario(cli, write, name):
    arguments = [
        "--seeds",
        "2",
        "--set",
        "activation=snake",
        "--set",
        "cycles=2",
        "--json",
        "--out",
        "here",
    ]
    done = cli("run", name, "--plugin", write("snake.py", SNAKE), *arguments)
    answer = json.loads(done.stdout)
    assert answer["seeds"] == [0, 1] and answer["results"]["full_match_cycle"] == [None, None]
    assert {"learning-curves.png", "patterns.png"} <= {p.name for p in Path("here").iterdir()}


def test_an_earlier_run_is_never_overwritten(cli):
    outputs = [cli("run", "autoencoder", "--seeds", 1).stdout for _ in range(2)]
    assert "all 36 glyphs" in outputs[0] and str(Path("runs/autoencoder-2")) in outputs[1]
    before = Path("runs/autoencoder-1/summary.json").read_bytes()
    done = cli("run", "ocr", "--out", "runs/autoencoder-1")
    assert done.returncode == 2 and "not an empty folder" in done.stderr
    assert Path("runs/autoencoder-1/summary.json").read_bytes() == before


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("run noisy", "no scenario 'noisy'"),
        ("run ocr --set cycle=3", "Did you mean 'cycles'"),
        ("run ocr --set lr=fast", "must be a number"),
        ("run ocr --set lr", "KEY=VALUE"),
        ("run ocr --set activation=tahn", "Did you mean 'tanh'"),
        ("run ocr --set hidden=900000,900000", "The limit is"),
        ("run ocr --seeds 0", "seeds must be"),
        ("run ocr --plugin missing.py", "Cannot read the plugin missing.py"),
        ("run ocr --plugin interleav", "Did you mean 'interleave'"),
        ("list scenarois", "Did you mean 'scenarios'"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(cli, tmp_path, arguments, message):
    done = cli(*arguments.split())
    assert done.returncode == 2 and message in done.stderr and "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_fault_in_a_plugin_shows_its_own_lines(cli, write):
    source = "import hookprop\n@hookprop.hookimpl\ndef epoch_end(run):\n    return 1 / 0\n"
    done = cli("run", "ocr", "--plugin", write("faulty.py", source))
    assert done.returncode == 1 and "In epoch_end of the plugin faulty.py" in done.stderr
    assert "return 1 / 0" in done.stderr and "pluggy" not in done.stderr


def test_listing_shows_components_and_settings(cli, write):
    assert "noisy-autoencoder" in cli("list").stdout
    assert "ratio=1.0" in cli("list", "noisy-autoencoder").stdout
    listed = cli("list", "activations", "--json", "--plugin", write("snake.py", SNAKE)).stdout
    plugins = {entry["name"]: entry["plugin"] for entry in json.loads(listed)["activations"]}
    assert plugins["snake"] == "snake.py"


def test_listing_imports_nothing_heavy(python):
    done = python("-X", "importtime", "-m", "hookprop", "list")
    imported = {line.rsplit("|", 1)[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"llvmlite", "scipy", "matplotlib", "sklearn", "pandas", "rich"}


def test_the_help_lists_the_everyday_commands_first(cli):
    names = [
        line.split()[0] for line in cli("--help").stdout.partition("Commands:\n")[2].splitlines()
    ]
    assert names[:4] == ["list", "run", "train", "predict"] and "watch" in names
