import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcl.core.states import States
from mcl.session.api import Session
from mcl.session.completion import MOST
from mcl.shell.completion import complete
from mcl.shell.highlight import highlighted

SCRIPT = """let speed = 2
chain weather { states sun, rain, "☀ hot"; _ -> sun; label wet = {rain} }
chain queue { states size in 0..99; label full = 99; reward cost = size; size -> size }
network garden {
  node Rain { yes: 0.2, no: rest }
  node Age | Rain { states "<5", adult; _ -> [0.5, 0.5] }
}
evidence seen = Rain=yes
"""


@pytest.fixture(scope="module")
def session():
    session = Session()
    session.run(SCRIPT)
    return session


def offered(text, session):
    return [candidate.text for candidate in complete(text, session)[1]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("stat", ["stationary"]),
        ("let r = stat", ["stationary"]),
        ("1 + (abso", ["absorb"]),
        ("stationary ", ["queue", "weather"]),
        ("prob sun -> ", ["wet", "sun", "rain", '"☀ hot"']),
        ('prob sun -> "☀', ['"☀ hot"']),
        ("prob sun -> {rain, s", ["sun"]),
        ("prob full -> ", ["full"]),
        ("absorb weather from r", ["rain"]),
        ("time sun -> rain gi", ["given reached"]),
        ("prob sun -> * wit", ["within", "with"]),
        ("prob sun -> rain in sp", ["speed"]),
        ("prob sun -> rain on w", ["weather"]),
        ("prob sun -> rain sample see", ["seed="]),
        ("expect co", ["cost"]),
        ("stationary queue group=si", ["size"]),
        ("mixing weather ep", ["eps="]),
        ("posterior ra", ["Rain"]),
        ("posterior Rain | ", ["seen", "Rain", "Age"]),
        ("posterior Rain | Age=", ['"<5"', "adult"]),
        ("posterior Age | do Rain = y", ["yes"]),
        ("posterior Rain | Age={adult, ", ['"<5"', "adult"]),
        ("posterior Rain | Age=adult anti", ["antithetic"]),
        ("posterior Rain on ", ["garden"]),
        ("prob Rain=", ["yes", "no"]),
        ("evidence e = Rain=yes,\n  A", ["Age"]),
        ("node Wet | R", ["Rain"]),
        ("chain c {\n  absorb", ["absorbing"]),
        ("chain c {\n  states alpha, beta\n  alpha -> be", ["beta"]),
        ("chain c { a -> b: res", ["rest"]),
        ("chain c = lo", ["load", "log("]),
        ("chain c = [[1]]\nstat", ["stationary"]),
        ("chain c { states a, b; a -> b: 0.5 wh", ["when"]),
        ("infor", ["information"]),
        ("information Ra", ["Rain"]),
        ("prob {Ra", ["Rain"]),
        ("prob {Rain == ye", ["yes"]),
        ("posterior Rain | {1 < 2 or Ra", ["Rain"]),
        ("expect 2 * (Rain == ye", ["yes"]),
        ("noisy n", ["node"]),
        ("network n { no", ["node", "noisy"]),
        ("node Wet | Rain { states damp, dry; _ -> dr", ["dry"]),
        ("[step^2 for step in 1..9] + sp", ["speed"]),
        ("let f(rate) = 2 * ra", ["rate"]),
        ("prob sun -> rain in 2 with sp", ["speed"]),
        ("prob sun ->\n  ra", ["rain"]),
        ("(prob sun -> rain within 3) + (time sun -> ra", ["rain"]),
        ("save weather t", ["to"]),
        ("let st", []),
        ("1 # stat", []),
        (":mo", [":models"]),
        (":help poster", ["posterior"]),
        (":show gar", ["garden"]),
        (":time stationary w", ["weather"]),
    ],
)
def test_by_position(text, expected, session):
    assert offered(text, session) == expected


def test_only_the_options_that_apply(session):
    assert "eps=" not in offered("posterior Rain ", session)
    assert "weighting" not in offered("stationary weather ", session)


def test_paths(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "my days.csv").touch()
    assert offered("include ", session) == ['"data/']
    assert offered('chain c = fit "data/my', session) == ['"data/my days.csv"']
    assert offered('plot weather to "d', session) == ['"data/']
    assert offered(":load data/", session) == ["data/my days.csv"]
    assert offered(":load absent/", session) == []


def test_a_huge_chain_makes_no_names(monkeypatch):
    session = Session()
    session.run("chain grid { states (a in 0..299, b in 0..299); label corner = (0, 0); (a, b) -> (a, b) }")
    session.run("chain named { states " + ", ".join(f"s{k}" for k in range(500)) + "; _ -> s0 }")
    monkeypatch.setattr(States, "texts", None)
    assert offered("prob corner -> ", session) == ["corner"]
    assert len(offered("prob s", session)) == MOST
    assert offered("prob s499", session) == ["s499"]


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*SCRIPT.split(), "prob", "posterior", "on", "with", *'|=(){}"\n;*:\\\0'])))
def test_any_text_can_be_completed_and_highlighted(session, words):
    for text in (" ".join(words), " ".join(words) + " ", "".join(words)):
        assert text.endswith(complete(text, session)[0])
        assert "".join(piece for _, piece in highlighted(text)) == text
