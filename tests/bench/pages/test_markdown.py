import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from stateworld.bench.pages.markdown import bullets, escape, fenced, heading, table

PARSER = MarkdownIt().enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>|~#!&-+=.:1aé \n", "&amp;", "<script>", "```", "http://a", "---", "1. "]


def parsed(markdown):
    tokens = PARSER.parse(markdown)
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} <= {"text"}
    blocks = [token.tag for token in tokens if token.nesting == 1]
    return blocks, ["".join(child.content for child in children) for children in inline]


@example("-")
@settings(max_examples=80)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join).filter(str.strip))
def test_any_text_stays_text(text):
    line = " ".join(text.split())
    assert parsed(escape(text)) == (["p"], [line])
    assert parsed(heading(2, text)) == (["h2"], [line])
    assert parsed(table(["a", "b"], [[text, "c"]]))[1] == ["a", "b", line, "c"]
    assert parsed(bullets([f"{text} a"])) == (["ul", "li", "p"], [f"{line} a"])
    assert [token.content for token in PARSER.parse(fenced(text))] == [text.rstrip() + "\n"]


@pytest.mark.parametrize("text", ["trigger_cast", "B01-A", "52.5%", "-3.8 to +4.0", "门开了"])
def test_ordinary_words_are_left_alone(text):
    assert escape(text) == text
