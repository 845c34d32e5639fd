import codecs
import os

import pytest

from opdeps.support.text import from_bytes


@pytest.mark.parametrize(
    "data",
    [
        "é\na\nb".encode(),
        "é\r\na\rb".encode("utf-8-sig"),
        codecs.BOM_UTF16_LE + "é\r\na\r\nb".encode("utf-16-le"),
        codecs.BOM_UTF16_BE + "é\na\nb".encode("utf-16-be"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(data):
    assert from_bytes(data) == "é\na\nb"


def test_a_file_name_that_is_not_utf8_keeps_its_bytes():
    assert os.fsencode(from_bytes(b"caf\xe9.cpp")) == b"caf\xe9.cpp"


def test_damaged_utf16_is_read_up_to_the_damage():
    assert from_bytes("aten::relu".encode("utf-16") + b"\n").startswith("aten::relu")
