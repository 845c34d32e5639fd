import pytest
from hypothesis import given
from hypothesis import strategies as st

from opdeps.core.opname import OpName

WORD = r"[A-Za-z_][A-Za-z0-9_]{0,8}"


@given(st.from_regex(rf"{WORD}::{WORD}(\.{WORD})?", fullmatch=True))
def test_name_prints_back_unchanged(text):
    assert str(OpName.parse(text)) == text


@pytest.mark.parametrize(
    "text", ["", "add", "aten::", "aten::add.", "a::b::c", "a::b.c.d", "a::b\n"]
)
def test_malformed_name_is_refused(text):
    with pytest.raises(ValueError, match="namespace::name"):
        OpName.parse(text)


def test_schema_gives_its_name_and_keeps_its_own_namespace():
    assert str(OpName.from_schema(" add.out (Tensor a) -> Tensor", "ns")) == "ns::add.out"
    assert str(OpName.from_schema("aten::add(Tensor a) -> Tensor", "ns")) == "aten::add"
