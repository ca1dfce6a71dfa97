import contextlib

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookprop import Activation, HookpropError, Registry, setting
from hookprop.components.choice import parse_choice
from hookprop.components.layers import read_hidden
from hookprop.components.settings import as_text, read_settings

REGISTRY = Registry()
names = st.text("abcxyz_", min_size=1, max_size=6)
finite = st.floats(allow_nan=False, allow_infinity=False)
values = st.integers() | finite | st.booleans() | st.text(max_size=5) | st.lists(st.integers())


@given(names, st.dictionaries(names, values, max_size=3))
def test_a_written_choice_reads_back(name, chosen):
    text = f"{name}({', '.join(f'{key}={value!r}' for key, value in chosen.items())})"
    assert parse_choice(text) == (name, chosen)


@pytest.mark.parametrize(
    "text",
    [
        "f(a=open('x', 'w'))",
        "f(1)",
        "f(a=1)(b=2)",
        "f(**{})",
        "f(a=1, a=2)",
        "",
        "f(a=" + "[" * 900,
        "f(a=[" + "9" * 400 + "])",
    ],
)
def test_anything_but_named_values_is_refused(text, tmp_path):
    with pytest.raises(HookpropError):
        parse_choice(text)
    assert not list(tmp_path.iterdir())


@attrs.frozen
class Settings:
    count: int = setting(1, "", at_least=1)
    rate: float = setting(0.5, "", above=0)
    flag: bool = setting(True, "")
    sizes: tuple[int, ...] | None = setting(None, "", at_least=1)
    parts: tuple[str, ...] = setting((), "")


@given(
    st.builds(
        Settings,
        count=st.integers(1, 10**20),
        rate=finite.filter(lambda rate: rate > 0),
        flag=st.booleans(),
        sizes=st.none() | st.lists(st.integers(1, 999)).map(tuple),
        parts=st.lists(st.sampled_from(["relu", "f(a=1, b=[2, 3])"])).map(tuple),
    )
)
def test_settings_read_back_from_their_text(settings):
    texts = {name: as_text(value) for name, value in attrs.asdict(settings).items()}
    assert read_settings("It", Settings, texts) == settings


@given(
    st.sampled_from(list(attrs.fields_dict(Settings))), st.text("0129.,-e[]()nofai ") | st.text()
)
def test_any_text_gives_valid_settings_or_a_message(name, text):
    with contextlib.suppress(HookpropError):
        found = read_settings("It", Settings, {name: text})
        assert all(type(n) is int and n >= 1 for n in (found.count, *(found.sizes or ())))
        assert 0 < found.rate < float("inf") and type(found.flag) is bool


@pytest.mark.parametrize(
    "given_values, message",
    [
        ({"cuont": 1}, "Did you mean 'count'"),
        ({"count": 2.5}, "whole number"),
        ({"count": "0"}, "at least 1"),
        ({"rate": "nan"}, "a number"),
        ({"flag": "maybe"}, "true or false"),
        ({"sizes": "3,x"}, "each a whole number"),
        ({"sizes": "[" * 10**6}, "may take 100,000 characters"),
    ],
)
def test_bad_settings_are_explained(given_values, message):
    with pytest.raises(HookpropError, match=message):
        read_settings("It", Settings, given_values)


@pytest.mark.parametrize("text", ["relu(x, a=" + "-" * 480 + "1)", "prelu(x, learn=[[1]])"])
def test_odd_values_in_a_formula_get_a_message(text):
    with pytest.raises(HookpropError, match=r"nested 40 deep|learn takes"):
        REGISTRY.find(Activation, text)


@given(st.lists(st.sampled_from(["conv", "size=", "flatten", *"18,.-()[] "])).map("".join))
def test_any_list_of_layers_reads_back_or_gets_a_message(text):
    try:
        layers = read_hidden(REGISTRY, text)
    except HookpropError:
        return
    assert as_text(read_hidden(REGISTRY, as_text(layers))) == as_text(layers)


def test_a_formula_may_be_pasted_from_a_paper():
    assert REGISTRY.find(Activation, "2·x \N{MINUS SIGN} x÷4")(4.0) == 7
