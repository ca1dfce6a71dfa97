"""A font file of the user's own: reading it, drawing it, and noticing that it has changed."""

from pathlib import Path

import numpy as np
import pytest

import hookprop
from hookprop_plugins.datasets.glyphs import glyphs
from hookprop_plugins.visualizers.images import picture_shape
from hookprop_scenarios.common.fonts import read_font

FONT = "L\n#..\n#..\n#..\n###\n\né\n###\n##.\n#..\n###\n\n#\n.#.\n###\n...\n.#.\n"
PIXELS = ["100100100111", "111110100111", "010111000010"]


def saved(text=FONT, encoding="utf-8"):
    Path("my font.txt").write_bytes(text.encode(encoding))
    return "my font.txt"


def with_rows(change):
    return "\n".join(change(line) if len(line) == 3 else line for line in FONT.split("\n"))


def test_the_built_in_font_is_a_data_set():
    data = hookprop.Registry().find(hookprop.Dataset, "glyphs")()
    assert data.input_shape == (5, 5, 1) and len(set(data.classes)) == 36
    assert data.x[data.classes.index("A")][:10].tolist() == [0, 1, 1, 1, 0, 1, 0, 0, 0, 1]
    np.testing.assert_array_equal(data.y, np.eye(36))


@pytest.mark.parametrize(
    "text, encoding",
    [
        (FONT.replace("\n", " \r\n"), "utf-8-sig"),
        (FONT.replace("\n\n", "\n\n\n").strip(), "utf-16"),
        ("My font\n\n" + FONT.replace("...", "…"), "windows-1252"),
        (with_rows(lambda row: "  " + " ".join(row.replace("#", "X"))), "utf-8"),
        (
            with_rows(lambda row: ";".join(row.replace("#", "1").replace(".", "0")))
            .replace("L\n", "L;;\n")
            .replace("\n\n", "\n;;\n"),
            "utf-8",
        ),
    ],
)
def test_a_font_as_people_save_it(text, encoding):
    data = glyphs(saved(text, encoding))
    assert (data.classes, data.input_shape) == (("L", "é", "#"), (4, 3, 1))
    assert ["".join(f"{pixel:.0f}" for pixel in row) for row in data.x] == PIXELS


@pytest.mark.parametrize(
    "text, words",
    [
        (FONT.replace("#..", "#.", 1), "Line 2: this row has 2 pixels, and others have 3"),
        (FONT.replace("#..\n", "", 1), "Line 1: this glyph has 3 rows, and others have 4"),
        (FONT.replace("##.", "#o."), "Line 9: 'o' is neither ink"),
        (FONT.replace("\n\né", "\né"), "Line 6: 'é' is neither.*empty line"),
        (FONT.replace("é", "L"), "Line 7: 'L' is the name on line 1 too"),
        (FONT.replace("L\n", "L\n\n"), "Line 3: these pixels have no name"),
        (FONT + "\nZ\n", "Line 19: 'Z' has no rows"),
        ("a\n# \n #\n\nb\n #\n# \n", "Line 2: every pixel is ink"),
        (FONT[:17], "needs 2 to 1,000 glyphs"),
        (f"a\n{'#' * 1025}\n\nb\n{'.' * 1025}", "limit is 1,024"),
        ("\0\1\0\0glyf", "plain text"),
        ("", "no glyph"),
    ],
)
def test_a_fault_is_named_with_its_line(text, words):
    with pytest.raises(hookprop.HookpropError, match=f"the font my font.txt.*{words}"):
        hookprop.run("ocr", font=saved(text))


def test_a_missing_font_is_named():
    with pytest.raises(hookprop.HookpropError, match=r"the font absent\.txt"):
        hookprop.run("mimicry-map", font="absent.txt")


@pytest.mark.parametrize("name", ["ocr", "noisy-autoencoder", "random-autoencoder", "mimicry-map"])
def test_a_lesson_keeps_the_font_s_shape(name):
    report = hookprop.run(name, font=saved(), seeds=1, cycles=2, hidden=12)
    assert report.result.data.input_shape == (4, 3, 1)
    assert "3 glyphs of 4 × 3 = 12 pixels" in report.findings[-1]
    assert ("Not every 'unseen' pattern" in report.findings[-1]) == (name == "random-autoencoder")


def test_glyphs_are_named_and_drawn_upright():
    report = hookprop.run("ocr", font=saved(), seeds=1, hidden=12)
    assert report.result.data.classes == ("L", "é", "#")
    assert "all 3 glyphs" in report.findings[0] and report.results["full_match_cycle"] < 3000
    with report.plots["patterns"].drawn() as figure:
        first = figure.axes[0].images[0].get_array()
    assert first[:4, :3].tolist() == [[1, 0, 0], [1, 0, 0], [1, 0, 0], [1, 1, 1]]


def test_a_font_two_pixels_wide_is_a_picture_too():
    narrow = saved("\n".join(f"{row}{row}\n" + f"{row}\n" * 6 for row in ("#.", ".#", "##")))
    result = hookprop.run("ocr", font=narrow, seeds=1, cycles=2, hidden=12).result
    assert picture_shape(result) == (6, 2, 1)


def test_lookalikes_are_pointed_out():
    twins = saved(FONT.replace("###\n##.", "#..\n#.."))
    report = hookprop.run("ocr", font=twins, seeds=1, cycles=2, hidden=12)
    assert "L and é have the same pixels" in report.findings[1]


def test_no_unseen_pattern_is_a_glyph():
    small = read_font(saved("a\n#.\n..\n\nb\n##\n.#\n"))
    assert len({*map(tuple, small.random_patterns())} - {*map(tuple, small.glyphs)}) == 14
    assert not {*map(tuple, small.random_patterns())} & {*map(tuple, small.glyphs)}


def test_a_saved_run_and_its_resume_notice_a_changed_font():
    options = {"font": saved(), "seeds": 1, "cycles": 2, "hidden": 12, "out": "out", "resume": True}
    first = hookprop.run("ocr", **options)
    saved(FONT.replace("\n", "\r\n"))
    assert hookprop.run("ocr", **options).findings == first.findings

    saved(FONT.replace("L", "l"))
    with pytest.raises(hookprop.HookpropError, match="other values of font"):
        hookprop.run("ocr", **options)
    with pytest.raises(hookprop.HookpropError, match=r"my font\.txt has changed"):
        hookprop.Job.interrupted("out", hookprop.Registry()).run()


def test_a_sweep_notices_a_changed_font():
    def errors():
        options = {"font": "my font.txt", "seeds": 1, "cycles": 2, "hidden": 12, "threads": 1}
        done = hookprop.sweep("ocr", {"lr": [0.5]}, out="study", progress=False, **options)
        return [row["error_before"] for row in done.rows]

    saved()
    before = errors()
    saved(FONT.replace("...", "#.#"))
    assert errors() != before


def test_a_large_font_gets_settings_that_suit_it_before_it_trains():
    rows = np.random.default_rng(0).choice([*"#."], (2, 12, 12))
    path = saved("\n\n".join(f"g{i}\n" + "\n".join(map("".join, g)) for i, g in enumerate(rows)))
    with pytest.warns(UserWarning, match=r"initializer=glorot_uniform and lr=0\.2") as caught:
        report = hookprop.run("ocr", font=path, seeds=1, cycles=1)
    assert str(caught[0].message) in report.findings
