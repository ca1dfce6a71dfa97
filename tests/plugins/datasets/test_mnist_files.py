import gzip
import struct
from pathlib import Path

import numpy as np
import pytest

import hookprop
from hookprop_plugins.datasets.mnist import mnist

IMAGES = np.random.default_rng(0).integers(0, 256, (30, 28, 28), np.uint8)
LABELS = (np.arange(30) % 10).astype(np.uint8)
ARRAYS = IMAGES[:20], LABELS[:20], IMAGES[20:], LABELS[20:]
NAMES = [
    f"{part}-{role}-ubyte" for part in ("train", "t10k") for role in ("images-idx3", "labels-idx1")
]


def idx(array):
    return struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.tobytes()


def save_idx(rename=str, pack=bytes, arrays=ARRAYS):
    for name, array in zip(NAMES, arrays, strict=False):
        path = Path("data", rename(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pack(idx(array)))


def assert_is_the_sample(data):
    np.testing.assert_array_equal(np.r_[data.x, data.test.x], IMAGES.reshape(30, -1))
    np.testing.assert_array_equal(np.r_[data.y, data.test.y], np.eye(10)[LABELS])
    assert data.rows == 20 and data.classes == tuple("0123456789")


@pytest.mark.parametrize(
    ("rename", "pack"),
    [
        (str, bytes),
        ("{}.gz".format, gzip.compress),
        ("{}.gz".format, bytes),
        (str, gzip.compress),
        (str.upper, bytes),
        ("{} (1).gz".format, gzip.compress),
        (lambda name: name.replace("-idx", ".idx"), bytes),
        ("{0}/{0}".format, bytes),
        ("MNIST/raw/{}".format, bytes),
        (lambda name: "emnist-digits-" + name.replace("t10k", "test"), bytes),
    ],
)
def test_idx_files_as_they_are_saved(rename, pack):
    save_idx(rename, pack)
    Path("data/._train-images-idx3-ubyte").write_text("left by macOS")
    assert_is_the_sample(mnist("data"))
    assert_is_the_sample(mnist(Path("data", rename(NAMES[0]))))


def test_copies_of_one_set_are_one_set():
    save_idx("{}.gz".format, gzip.compress)
    save_idx("{0}/{0}".format)
    assert_is_the_sample(mnist("data"))


def test_two_sets_are_never_mixed():
    save_idx("fashion/{}".format, arrays=[array[::-1] for array in ARRAYS])
    save_idx("digits/{}".format)
    with pytest.raises(hookprop.HookpropError, match="Give the path of the one to use"):
        mnist("data")
    assert_is_the_sample(mnist(f"data/digits/{NAMES[1]}"))


@pytest.mark.parametrize(
    ("names", "images", "labels"),
    [
        ("x_train y_train x_test y_test", np.asarray, np.asarray),
        ("X_train Y_train X_test Y_test", lambda x: x[..., None], lambda y: np.eye(10)[y]),
        ("trainX trainY testX testY", lambda x: x[:, None] * 1.0, lambda y: y * 1.0),
        ("xtrain ytrain xtest ytest", np.asarray, lambda y: y.astype(str)),
        ("images labels test_images test_labels", lambda x: x.reshape(-1, 784), np.vstack),
    ],
)
def test_npz_files_as_they_are_saved(names, images, labels):
    arrays = [convert(a) for convert, a in zip([images, labels] * 2, ARRAYS, strict=True)]
    np.savez_compressed("mnist.npz", **dict(zip(names.split(), arrays, strict=True)))
    assert_is_the_sample(mnist("mnist.npz"))
    assert_is_the_sample(mnist("."))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": IMAGES}, "labels are missing"),
        ({"a": IMAGES, "b": LABELS}, "holds no images with labels"),
        ({"x": IMAGES, "y": LABELS[1:]}, "one label for each image"),
        ({"x": IMAGES, "y": LABELS / 3}, "whole numbers"),
        ({"x": IMAGES, "y": LABELS * 0}, "2 to 1,000 classes"),
        ({"x": IMAGES[:, 1:], "y": LABELS}, "square and greyscale"),
        ({"x": IMAGES[..., None].repeat(3, -1), "y": LABELS}, "square and greyscale"),
        ({"x": IMAGES / 255, "y": LABELS, "x_test": IMAGES, "y_test": LABELS}, "Scale both alike"),
        ({"x": IMAGES * np.nan, "y": LABELS}, "not finite"),
        ({"x": IMAGES, "y": LABELS.astype(object)}, "plain arrays"),
    ],
)
def test_unusable_arrays_are_explained(arrays, message):
    np.savez("mnist.npz", **arrays)
    with pytest.raises(hookprop.HookpropError, match=message):
        mnist("mnist.npz")


@pytest.mark.parametrize(
    ("pack", "message"),
    [
        (lambda content: content[:-1], "does not hold"),
        (lambda content: content[:6], "Cannot read"),
        (lambda content: gzip.compress(content)[:-20], "Cannot read"),
        (lambda content: b"<html>Not found</html>", "not an IDX file"),
        (lambda content: content[:4] + b"\xff" * 12, "the limit is"),
    ],
)
def test_damaged_idx_files_are_explained(pack, message):
    save_idx(pack=pack)
    with pytest.raises(hookprop.HookpropError, match=message):
        mnist("data")


def test_labels_saved_as_bytes_are_text():
    np.savez("mnist.npz", imgs=IMAGES[:2], targets=[b"cat", b"dog"])
    assert mnist("mnist.npz").classes == ("cat", "dog")
