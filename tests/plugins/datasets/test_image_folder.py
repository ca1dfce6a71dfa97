from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

import hookprop
from hookprop_plugins.datasets.image_folder import image_folder

# Dark at the top left and white at the bottom right, so that any turn or flip shows.
PICTURE = (np.add.outer(np.arange(16) * 12, np.arange(16) * 5)).astype(np.uint8)


def save(*names, image=None, **options):
    for name in names:
        path = Path("photos", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        (image or Image.fromarray(PICTURE)).save(path, **options)


def sideways(picture=PICTURE):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return {"image": Image.fromarray(np.rot90(picture)), "exif": exif}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.PNG", {}),
        ("a.JPG", {"quality": 100}),
        ("a.jpg", {"format": "PNG"}),
        ("phone.jpeg", sideways() | {"quality": 100}),
        ("wide.tif", sideways(np.pad(PICTURE, ((0, 0), (4, 4))))),
        ("a.webp", {"lossless": True}),
        ("a.gif", {}),
        ("a.pgm", {}),
        ("colour.bmp", {"image": Image.fromarray(PICTURE).convert("RGB")}),
        ("print.tif", {"image": Image.fromarray(PICTURE).convert("CMYK")}),
        ("deep.png", {"image": Image.fromarray(PICTURE.astype(np.uint16) * 257)}),
        ("scan.tif", {"image": Image.fromarray(PICTURE.astype(np.uint16) * 257)}),
        ("ink.png", {"image": Image.fromarray(np.dstack([PICTURE * 0] * 3 + [255 - PICTURE]))}),
        ("large.png", {"image": Image.fromarray(PICTURE.repeat(9, 0).repeat(9, 1))}),
        ("wide.png", {"image": Image.fromarray(np.pad(PICTURE, ((0, 0), (4, 4))))}),
        ("Monday/été 1.png", {}),
    ],
)
def test_images_as_they_are_saved(name, options):
    save("happy/plain.png")
    save(f"sad/{name}", **options)
    data = image_folder("photos", size=16)
    assert data.classes == ("happy", "sad") and data.y.tolist() == [[1, 0], [0, 1]]
    np.testing.assert_allclose(data.x, [PICTURE.ravel()] * 2, atol=2)


def test_clutter_and_an_outer_folder_are_passed_over(write):
    save("faces/happy/a.png", "faces/sad/a.png", "faces/.ipynb_checkpoints/a.png")
    for name in ("__MACOSX/faces/a.png", "faces/sad/._a.png", "faces/sad/Thumbs.db", "notes.txt"):
        write(f"photos/{name}", "not an image")
    Path("photos/faces/sad/up").symlink_to(Path("photos").resolve())
    data = image_folder("photos")
    assert (data.rows, data.classes) == (2, ("happy", "sad"))


def test_train_and_test_folders_are_not_classes():
    save("Train/happy/a.png", "Train/sad/a.png", "val/Sad/a.png", "Test/Sad/a.png")
    data = image_folder("photos")
    assert (data.rows, data.classes, data.test.y.tolist()) == (3, ("happy", "sad"), [[0, 1]])


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "no folder photos"),
        (["happy/a.png"], "It has 1"),
        (["happy/Monday/a.png", "happy/Tuesday/a.png", "b.png"], r"b\.png is in no class"),
        (["train/a/a.png", "train/b/a.png", "test/c/a.png"], "none to train on"),
    ],
)
def test_unusable_folders_are_explained(names, message):
    save(*names)
    with pytest.raises(hookprop.HookpropError, match=message):
        image_folder("photos")


@pytest.mark.parametrize("name", ["b.png", "b.HEIC"])
def test_an_unreadable_image_is_named(name, write):
    save("happy/a.png", "sad/a.png")
    write(f"photos/sad/{name}", "not an image")
    with pytest.raises(hookprop.HookpropError, match=f"{name}.*Save it as PNG"):
        image_folder("photos")


def test_limits(monkeypatch):
    save("happy/a.png", "sad/a.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(hookprop.HookpropError, match="exceeds limit"):
        image_folder("photos")
    monkeypatch.setattr("hookprop.data.pictures.MOST_PICTURES", 1)
    with pytest.raises(hookprop.HookpropError, match="over 1 images"):
        image_folder("photos")


def test_few_bits_of_sixteen_are_kept_and_more_are_refused(caplog):
    save("a/dim.png", "b/dim.png", image=Image.fromarray(PICTURE.astype(np.uint16)))
    np.testing.assert_allclose(image_folder("photos", 16).x[0] * 257, PICTURE.ravel(), rtol=1e-5)
    assert "under 5 images of 'a', 'b'" in caplog.text
    save("b/deep.tif", image=Image.fromarray(PICTURE.astype(np.int32) << 16))
    with pytest.raises(hookprop.HookpropError, match=r"deep\.tif .* no known range"):
        image_folder("photos")
