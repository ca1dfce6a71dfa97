import json
from pathlib import Path

import numpy as np
import pytest

import hookprop
from hookprop.tools.search import halving
from hookprop.tools.search.screening import screen
from hookprop.tools.search.sources import read_field
from support import plugin

SMALL = {"on": "circles(rows=100)", "hidden": 8, "epochs": 10, "progress": False}
FLAGS = ["--on", "circles(rows=100)", "--set", "hidden=8", "--set", "epochs=10", "--seeds", 6]
# One formula with several constants, so that little is compiled. Only a small slope bends much.
NEARLY_LINEAR = [f"max(x, {0.9 + n / 200} * x)" for n in range(11)]
PLANTED = "max(x, 0.05 * x)"
GRAMMAR = """
    import hookprop

    def mine():
        return ["x", "x^2 - 1"], ["a - b", "leaky_relu(a, slope=0.5) * b"]

    @hookprop.hookimpl
    def register_grammars():
        return [hookprop.Grammar(mine)]
"""


@pytest.fixture(autouse=True)
def short_rounds(monkeypatch, no_figures):
    monkeypatch.setattr(halving, "HEATS_IN_A_ROUND", 1)


def test_a_planted_formula_is_found_and_judged_on_fresh_seeds():
    seeds = {}

    def note(run):
        seeds.setdefault(run.activations[0].name, []).append(set(run.seeds.tolist()))

    field = [*NEARLY_LINEAR[:5], PLANTED, *NEARLY_LINEAR[5:]]
    options = {"against": "identity", "finalists": 2, "plugins": [plugin(run_start=note)]}
    done = hookprop.search(field, seeds=10, **options, **SMALL)
    assert done.finalists[0] == PLANTED and done.winners == [PLANTED]
    assert [each["name"] for each in done.summary()["components"]][:2] == done.finalists
    assert [(len(each.skills), each.runs) for each in done.rounds] == [(12, 2), (4, 4)]
    first, second, *final = seeds[PLANTED]
    assert final[-1] == set(range(10))
    assert not first & second and not (first | second) & set().union(*final)


def test_a_field_of_equals_gives_no_winner():
    def own_luck(run):  # Else the formulas would share a seed's first weights.
        luck = round(1e6 * run.activations[0](-np.ones((1, 1))).item())
        shape = run.weights[0].shape[1:]
        run.weights[0] = run.random(f"luck {luck}").uniform(shape, -1, 1)

    field = [f"max(x, {0.5 + n / 10_000} * x)" for n in range(1, 13)]
    options = {"against": "max(x, 0.5 * x)", "plugins": [plugin(run_start=own_luck)]}
    done = hookprop.search(field, **options, **SMALL)
    assert np.ptp(list(done.rounds[0].skills.values())) > 10  # Some look far better than others.
    assert [each["verdict"] for each in done.verdicts] == ["undecided"] * 3
    assert done.winners == [] and "no finalist" in repr(done)


def test_the_command_stores_every_stage_and_repeating_it_trains_nothing(cli, write):
    write("ideas.txt", "\n".join(["# ideas", *NEARLY_LINEAR[:2], "", PLANTED, "log(x)"]))
    command = "search", "ideas.txt", "--against", "identity", "--finalists", 1, *FLAGS, "--json"
    first, again = (json.loads(cli(*command).stdout) for _ in range(2))
    assert first["finalists"] == [PLANTED] and first["discarded"] == {"not finite": 1}
    assert first["verdicts"] == again["verdicts"] and first["folder"] == again["folder"]
    assert (first["cell_counts"]["reused"], again["cell_counts"]) == (0, {"total": 6, "reused": 6})
    fates = Path(first["folder"], "formulas.csv").read_text().splitlines()
    assert "finalist" in fates[1] and fates[-1].startswith("log(x),not finite")


def test_the_hopeless_and_the_duplicates_are_told_by_their_values():
    expected = {
        "x * sigmoid(x)": None,
        "3 * x / (1 + exp(-x))": "duplicate of x * sigmoid(x)",
        "x * sigmoid(-x)": "duplicate of x * sigmoid(x)",
        "swish": None,  # It starts as the same, but learns.
        "softmax": None,
        "min(x, 6) * sigmoid(x)": None,
        "sqrt(x)": "not finite",
        "sign(x)": "flat",
        "2 * x + 1": "linear",
        "exp(x**2)": "grows too fast",
        "tan(x)": "too rough",
    }
    found = screen(hookprop.Registry(), expected, any_scale=True, any_mirror=True)
    assert {text: found.get(text) for text in expected} == expected
    assert not screen(hookprop.Registry(), list(expected)[:3], any_scale=False, any_mirror=False)


def test_grammars_give_every_pair_with_its_brackets(write):
    registry = hookprop.Registry([write("mine.py", GRAMMAR)])
    formulas = read_field(registry, "mine", None, 0).formulas
    assert len(formulas) == 8 and "x - (x ** 2 - 1)" in formulas
    assert "leaky_relu(x ** 2 - 1, slope=0.5) * x" in formulas
    built_in = registry.find(hookprop.Grammar, "pairs").formulas()
    assert len(built_in) > 3000 and "x * sigmoid(x)" in built_in
    assert set(read_field(registry, "mine", 3, 0).formulas) < set(formulas)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_read_as_editors_and_spreadsheets_save_it(encoding):
    lines = ["# idées", "tanh(x)  # old", "", '"max(x, 0)",', "  relu ;", "tanh(x)"]
    Path("ideas.csv").write_bytes("\r\n".join(lines).encode(encoding))
    found = read_field(hookprop.Registry(), "ideas.csv", None, 0).formulas
    assert found == ["tanh(x)", "max(x, 0)", "relu"]


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("tanh(x)\n\nx*tan h(x)", ["f.txt"], "In f.txt, line 3: Cannot read"),
        ("# nothing", ["f.txt"], "f.txt has 0"),
        ("2*x", ["f.txt"], "2*x, for one, is linear"),
        ("", ["absent.txt"], "absent.txt. No such file"),
        ("", ["pears"], "Did you mean 'pairs'?"),
        ("relu", ["f.txt", "--finalists", 0], "finalists"),
        ("relu", ["f.txt", "--against", "adam"], "no activation 'adam'"),
    ],
)
def test_bad_input_is_refused_before_any_work(cli, write, text, arguments, message):
    write("f.txt", text)
    done = cli("search", *arguments, *FLAGS)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr
    assert not Path("runs").exists()
