from hypothesis import given, settings
from hypothesis import strategies as st

from mcl.display.diagnostics import error_text
from mcl.display.terminal import width_of
from mcl.errors import MclError, Source, Span


def shown(text, start, end, width=80, help=None):
    span = Span(Source("a.mcl", text), start, end, text.count("\n", 0, start) + 1)
    return error_text(MclError("it is wrong", help, span), width).split("\n")


def marking(text, part, **options):
    return shown(text, text.index(part), text.index(part) + len(part), **options)


def test_the_whole_span_is_underlined():
    assert marking("chain c {\n  a -> b: 0.5\n}", "a -> b: 0.5", help="mend it") == [
        "error: it is wrong",
        " --> a.mcl:2:3",
        "  |",
        "2 |   a -> b: 0.5",
        "  |   ^^^^^^^^^^^",
        "help: mend it",
    ]


def test_tabs_and_wide_letters_keep_the_carets_in_place():
    assert marking("\t雪 -> 雨e\u0301", "雨e\u0301")[3:] == ["1 |     雪 -> 雨e\u0301", "  |           ^^^"]


def test_a_span_of_many_lines_shows_both_ends():
    text = "x {\n" + "".join(f"  line{number}\n" for number in range(20)) + "} after"
    lines = shown(text, 2, len(text) - 6)
    assert lines[3:7] == [" 1 | x {", "   |   ^", " 2 |   line0", "   |   ^^^^^"]
    assert lines[-5:] == [" … |", "21 |   line19", "   |   ^^^^^^", "22 | } after", "   | ^"]


def test_a_long_line_is_cut_around_the_span():
    source, carets = marking("1 + " * 5000 + "oops" + " + 1" * 5000, "oops")[3:]
    assert len(source) <= 80
    assert source.index("oops") == carets.index("^^^^")


def test_the_end_of_the_text_gets_a_caret():
    assert shown("let x =", 7, 7)[3:] == ["1 | let x =", "  |        ^"]
    assert shown("let x =\nlet", 7, 8)[3:] == ["1 | let x =", "  |        ^"]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["a", "雪" * 30, "\t", "\n", "\x1b", " ", "word " * 20]), max_size=20), st.data())
def test_any_span_fits_the_width_and_is_marked(pieces, data):
    text = "".join(pieces)
    start = data.draw(st.integers(0, len(text)))
    lines = shown(text, start, data.draw(st.integers(start, len(text))), 60)
    assert max(map(width_of, lines)) <= 60
    assert "^" in lines[4]
    assert "\x1b" not in "".join(lines)
