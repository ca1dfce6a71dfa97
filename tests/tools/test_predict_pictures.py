"""`hookprop predict` on picture files."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

import hookprop


def test_a_picture_gets_the_answer_of_its_pixels(cli, monkeypatch, caplog):
    monkeypatch.setattr(hookprop.Report, "draw", lambda *arguments: None)
    faces = hookprop.Registry().find(hookprop.Dataset, "faces")(rows=60, size=8)
    hookprop.run("digits", dataset="faces(rows=60, size=8)", epochs=2, seeds=1, out="run")
    expected = hookprop.open_run("run").predict(faces.x[:2])
    files = [Path("new", "a.PNG"), Path("new", "more", "b.bmp")]
    files[1].parent.mkdir(parents=True)
    for file, pixels in zip(files, faces.x, strict=False):
        Image.fromarray(pixels.reshape(8, 8).astype(np.uint8)).save(file)

    done = cli("predict", "run", "new", "--json")
    answers = json.loads(done.stdout)
    np.testing.assert_allclose(answers["predictions"], expected, rtol=1e-5)
    assert answers["columns"]["file"] == list(map(str, files))
    assert answers["columns"]["class"] == [faces.classes[i] for i in expected.argmax(axis=1)]
    assert "far from" not in caplog.text

    Image.new("L", (20, 30), 255).save("white.png")
    assert cli("predict", "run", "white.png").returncode == 0
    assert "far from training's" in caplog.text
    assert "image_folder(" in cli("train", "new", "--target", "y").stderr
