"""What the editor keeps of a file."""

import random

import pytest

from motley_portal.errors import Refused
from motley_portal.text_file import shown, stored


def test_unedited_text_is_stored_byte_for_byte():
    chance = random.Random(1)
    for _ in range(3000):
        text = "".join(chance.choices(["a", "é", "\r", "\n", "\r\n", "\ufeff", "\x85", "\u2028"], k=6))
        assert stored(shown(text.encode()), text.encode()) == text


@pytest.mark.parametrize(
    ("original", "typed", "expected"),
    [
        ("\ufeffa\r\nb\r\n", "a\nnew\nb\n", "\ufeffa\r\nnew\r\nb\r\n"),
        ("a\nb", "a\nc", "a\nc"),
        ("a\r\n", "a\nb", "a\r\nb\r\n"),
        ("", "a\r\nb", "a\nb\n"),
        ("a\n", "", ""),
        ("a\nb\r\nc\nd\re\n", "x\nb\ny\nc\nd\nz\n", "x\nb\r\ny\nc\nd\rz\n"),
        ("a\na\r\na\n", "new\na\na\na\n", "new\na\na\r\na\n"),
    ],
)
def test_edit_keeps_the_bom_the_line_endings_and_the_final_newline(original, typed, expected):
    assert stored(typed, original.encode()) == expected


@pytest.mark.parametrize("content", [b"caf\xe9", b"a\0b", "text".encode("utf-16")])
def test_other_content_is_refused(content):
    with pytest.raises(Refused, match="not UTF-8 text"):
        shown(content)
