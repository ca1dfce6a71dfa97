import json
import subprocess
import sys

import pytest

from hookprop.commands import command_line

WORDS = [
    "runs/xor-1", r"runs\xor-1", "my runs\\", "activation=x*tanh(x)", "where(x>0,x,x^2)", "a&b|c",
    "it's", 'path="my file.csv"', 'a\\"b & c', "%PATH%", "20%", "a %OS% & b", "$HOME",
    "hidden=8,8", "a\\%b", "",
]  # fmt: skip


def test_the_shell_hands_on_each_word_unchanged(tmp_path):
    (tmp_path / "echo.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    line = command_line(sys.executable, "echo.py", *WORDS)
    done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(done.stdout) == WORDS


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"runs\xor-1", r"runs\xor-1"),
        ("activation=x^2", '"activation=x^2"'),
        ("my runs\\", r'"my runs\\"'),
        ('say "a&b"', '"say ""a&b"""'),
        ("%PATH%", '%"PATH"%'),
    ],
)
def test_on_windows_words_are_quoted_for_cmd(monkeypatch, word, quoted):
    monkeypatch.setattr(sys, "platform", "win32")
    assert command_line("hookprop", word) == f"hookprop {quoted}"
