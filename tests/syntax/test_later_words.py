"""A word that was added after 0.1.0 takes no name away: a script means what it does with any other name."""

import pytest

import mcl
from mcl.syntax.grammar import later_words
from mcl.syntax.parser import is_unfinished

SCRIPTS = [
    "let W = 3; W; W - 1; W * 2; W + 1; (W); -W; [W, W - 1]; W if W > 2 else 0; W in {3}; W not in {3}; W mod 2",
    "let W = 3; W with W = 4; W - 1 with W in 1..2; let y = W - 1 - 1 - 1 - 1 - 1 - 1 - 1 - 1; y; assert W - 2",
    'let W = 3; "W"; {"W": 1}["W"]; W *\n2; W mod\n\n2; (W\n- 1); abs(W - 5)',
    "let W(x) = 2 * x; W(2); W (2); W(W(W(W(1)))) - 1",
    "let W = [4, 5]; W[0]; W [1]; plot W; plot W log=y",
    "let f(W) = W - 1; f(3); [(W + 1) for W in 1..2]; let g(x) = W - x; g(1) with W = 5",
    "chain c { states W in 0..2; start 2; absorbing 0; W -> (W - 1) }; expect W in 1; expect (W - 1) in 1",
    "chain c { states W, b; start W; W -> b; b -> W }; prob W -> W in 2; visits W in 2; let home = W; home",
    "chain c { states a, b; start a; label W = b; a -> b; b -> a }; prob -> W in 1; prob -> (W) in 1",
    "chain W = [[1]]; stationary W; classify W; prob * -> * in 1 on W",
    "node W { a: 1/4, b: rest }; node B | W { a -> x; b -> y }; posterior W | B=x; prob W=a; let n = W; n",
    "node A { a: 1/4, b: rest }; evidence W = A=a; W; posterior A | W; prob W",
]


def printed(script, word):
    return [repr(result.value if result.kind != "plot" else "plot").replace(word, "W") for result in mcl.run(script)]


@pytest.mark.parametrize("word", sorted(later_words()))
class TestLaterWord:
    @pytest.mark.parametrize("script", SCRIPTS)
    def test_it_is_a_name_like_any_other(self, word, script):
        assert printed(script.replace("W", word), word) == printed(script.replace("W", "plainword"), "plainword")
        assert not mcl.Session().check(script.replace("W", word))

    def test_the_name_may_come_from_an_include_an_earlier_input_or_the_host(self, word, tmp_path):
        (tmp_path / "names.mcl").write_text(f"let {word} = 3")
        (tmp_path / "main.mcl").write_text(f'include "names.mcl"\n{word} - 1')
        session = mcl.Session()
        assert session.run_file(tmp_path / "main.mcl") == [2]
        assert session.eval(f"{word} - 1") == 2
        assert mcl.Session().eval(f"{word} - 1", **{word: 5}) == 4
        assert mcl.run(f"{word} - 1", {word: 6}) == [5]
        session[word] = 7
        assert mcl.run(session.script() + f"{word} - 1") == [6]

    @pytest.mark.parametrize("ending", ["*", "-", "mod", "with", "if"])
    def test_a_line_goes_on(self, word, ending):
        assert is_unfinished(f"{word} {ending}")

    def test_completion(self, word):
        session = mcl.Session()
        session.run(f"let {word} = 3; let speed = 2")
        for text, expected in [(f"1 + {word[:-1]}", word), (f"{word} wi", "with"), (f"{word} - sp", "speed")]:
            assert expected in [candidate.text for candidate in session.complete(text)[1]]


def test_the_query_works_beside_the_name():
    session = mcl.Session()
    session.run("let information = 3; node A { a: 1/2, b: rest }; node B | A { a -> x; b -> y }")
    for query in ("information A", 'information "A" top=1', "information {A}", 'information ("A") on main'):
        assert session.eval(f"information * ({query})[B]").value == pytest.approx(3)


def test_a_check_knows_of_a_noisy_node_with_a_syntax_error():
    assert len(mcl.Session().check("noisy node A { a: : }\nposterior A")) == 1
