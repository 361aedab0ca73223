"""Observations in every layout give the counts that a plain loop finds."""

import math
import random
from collections import Counter
from datetime import date, datetime, timedelta
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest

import mcl
from mcl.engines.learning.steps import _stable_order
from mcl.errors import MclError
from tests.data.writers import declared, moves, r_text, resaved, shares


def counts(script, **values):
    chain, _ = declared(script, **values)
    fit = chain.fit
    pairs = zip(chain.states.texts(fit.sources), chain.states.texts(fit.targets), strict=True)
    return Counter({pair: count for pair, count in zip(pairs, fit.counts.tolist(), strict=True) if count})


def panel(seed, times, labels="abc", holes=0.15):
    """Shuffled rows of an id, a time and a state, and the state of each id at each place among the times."""
    rng = random.Random(seed)
    seen = {(who, at): rng.choice(labels) for who in (3, 1, 20) for at in range(len(times)) if rng.random() >= holes}
    rows = [(who, times[at], state) for (who, at), state in seen.items()]
    rng.shuffle(rows)
    return rows, seen


def by_hand(seen, lag=1):
    return Counter((str(a), str(seen[who, at + lag])) for (who, at), a in seen.items() if (who, at + lag) in seen)


DAYS = [date(2019, 12, 20) + timedelta(n) for n in range(90)]
TIMES = {
    "days": DAYS,
    "weeks": list(pd.date_range("2020-01-06", periods=60, freq="7D")),
    "month starts": list(pd.date_range("2019-01-01", periods=60, freq="MS")),
    "month ends": list(pd.date_range("2019-01-01", periods=60, freq="ME")),
    "last working days": list(pd.date_range("2019-01-01", periods=60, freq="BME")),
    "quarters": list(pd.period_range("2010Q1", periods=60, freq="Q")),
    "year ends": list(pd.date_range("1960-01-01", periods=60, freq="YE")),
    "hours": list(pd.date_range("2021-03-27", periods=60, freq="h")),
    "hours as the clocks change": list(pd.date_range("2021-03-27", periods=60, freq="h", tz="Europe/Madrid")),
    "days as the clocks change": list(pd.date_range("2021-03-01", periods=60, freq="D", tz="Europe/Madrid")),
    "years": list(range(1960, 2020)),
    "tenths": [n * 0.1 for n in range(60)],
    "twelfths": [2000 + n / 12 for n in range(60)],
    "packed months": [200001 + n // 12 * 100 + n % 12 for n in range(60)],
    "packed days": [int(f"{day:%Y%m%d}") for day in DAYS],
    "waves": [f"wave {n}" for n in range(60)],
    "Stata's months": [f"{2000 + n // 12}m{n % 12 + 1}" for n in range(60)],
    "two-digit years": [f"12/31/{year % 100:02}" for year in range(1950, 2010)],
    "half seconds since 1970": [1_700_000_000 + n / 2 for n in range(60)],
    "nanoseconds": [1_600_000_000_000_000_001 + 7 * n for n in range(60)],
}


@pytest.mark.parametrize("labels", ["abc", [0, 1, 2]], ids=["words", "numbers"])
@pytest.mark.parametrize("times", TIMES)
def test_a_shuffled_panel_with_holes(times, labels, tmp_path):
    rows, seen = panel(times, TIMES[times], labels)
    table, fit = pd.DataFrame(rows, columns=["id", "date", "state"]), "column=state by=id time=date"
    frames = [table, table.set_index(["id", "date"]), table.astype({"state": "category", "id": str})]
    if times != "quarters":
        frames.append(pl.DataFrame({name: list(column) for name, column in table.items()}))
    for frame in frames:
        assert counts(f"chain c = fit t {fit}", t=frame) == by_hand(seen)
        with pytest.raises(MclError, match="time=date"):
            counts("chain c = fit t column=state by=id", t=frame)
        with pytest.raises(MclError, match="by="):
            counts("chain c = fit t column=state time=date", t=frame)
    table.to_csv(tmp_path / "pandas.csv")
    paths = [tmp_path / "pandas.csv"]
    if isinstance(frames[-1], pl.DataFrame):
        frames[-1].write_csv(tmp_path / "polars.csv")
        paths.append(tmp_path / "polars.csv")
    if "clocks" not in times and times not in ("quarters", "nanoseconds"):  # which a workbook cannot hold
        table.to_excel(tmp_path / "t.xlsx")
        paths += [tmp_path / "t.xlsx", *resaved(paths[0])]
    for path in paths:
        assert counts(f'chain c = fit "{path}" {fit}') == by_hand(seen), path.name
        with pytest.raises(MclError, match="time="):
            counts(f'chain c = fit "{path}" column=state by=id')


SPELLINGS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y"),
    *("%A, %B %d, %Y", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%Y-%m-%d %H:%M:%S.%f+02:00"),
]


@pytest.mark.parametrize("form", SPELLINGS)
@pytest.mark.parametrize("change", [str, str.upper])
def test_spellings_of_dates(form, change, tmp_path):
    rows, seen = panel(form, [change(f"{day:{form}}") for day in DAYS])
    pd.DataFrame(rows, columns=["ID", "When", "State"]).to_csv(path := tmp_path / "t.csv", index=False)
    assert counts(f'chain c = fit "{path}" column=state by=id time=when') == by_hand(seen)
    with pytest.raises(MclError, match="When goes back"):
        counts(f'chain c = fit "{path}" column=state by=id')


@pytest.mark.parametrize(("times", "form"), [("month starts", "%d/%m/%Y"), ("days", "%d/%m/%y"), ("days", "%d-%b-%y")])
def test_dates_with_two_readings(times, form):
    rows, seen = panel(form, [f"{day:{form}}" for day in TIMES[times][:40]])
    table = pd.DataFrame(rows, columns=["id", "date", "state"])
    with pytest.raises(MclError, match=r"could be .*day-month-year") as caught:
        counts("chain c = fit t column=state by=id time=date", t=table)
    assert f'dates="{form}"' in caught.value.help
    assert counts(f'chain c = fit t column=state by=id time=date dates="{form}"', t=table) == by_hand(seen)


@pytest.mark.parametrize(
    ("times", "step", "lag"),
    [
        ("days", "week", 7),
        ("days", "3", 3),
        ("weeks", '"2 weeks"', 2),
        ("month ends", "quarter", 3),
        ("month starts", "year", 12),
        ("last working days", '"6 months"', 6),
        ("hours", "day", 24),
        ("years", "5", 5),
        ("twelfths", "1/4", 3),
        ("tenths", "0.3", 3),
        ("packed months", "year", 12),
    ],
)
def test_steps(times, step, lag):
    rows, seen = panel(step, TIMES[times])
    table = pd.DataFrame(rows + rows[:9], columns=["id", "t", "state"])  # a row that is repeated counts once
    assert counts(f"chain c = fit t column=state by=id time=t step={step}", t=table) == by_hand(seen, lag)


def test_a_month_later_in_daily_data():
    rows, seen = panel(1, DAYS)
    expected = Counter()
    for (who, at), state in seen.items():
        day = pd.Timestamp(DAYS[at])
        same_day = [later for later in [day + pd.DateOffset(months=1)] if later.day == day.day]
        targets = [*same_day, *[day + pd.offsets.MonthEnd()] * day.is_month_end]
        found = [seen[key] for later in targets if (key := (who, at + (later - day).days)) in seen]
        expected.update([(state, found[0])] if found else [])
    table = pd.DataFrame(rows, columns=["id", "t", "state"])
    assert counts("chain c = fit t column=state by=id time=t step=month", t=table) == expected


def test_uneven_times_make_each_row_a_step():
    rng = random.Random(1)
    times = sorted(datetime(2020, 1, 1) + timedelta(seconds=rng.random() * 1e7) for _ in range(50))
    rows, seen = panel(1, times)
    table = pd.DataFrame(rows, columns=["id", "t", "state"])
    expected = Counter((seen[a], seen[b]) for a, b in pairwise(sorted(seen)) if a[0] == b[0])
    assert counts("chain c = fit t column=state by=id time=t", t=table) == expected
    assert "each row is a step" in declared("chain c = fit t column=state by=id time=t", t=table)[1]
    assert counts("chain c = fit t column=state by=id", t=table.sort_values("t")) == expected


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("order", [2, 3])
def test_orders_with_holes_and_missing_values(seed, order):
    rows, seen = panel(seed, range(300), ["a", "b"] * 4 + ["NA"], holes=0.05)
    expected = Counter()
    for who, at in seen:
        if "NA" not in (window := [seen.get((who, at + n), "NA") for n in range(order + 1)]):
            expected[f"({', '.join(window[:-1])})", f"({', '.join(window[1:])})"] += 1
    table = pd.DataFrame(rows, columns=["id", "t", "state"])
    script = f"chain c = fit t column=state by=id time=t order={order}"
    assert counts(script, t=table) == counts(script + " prior=1", t=table) == expected
    totals = Counter()
    for (source, _), count in expected.items():
        totals[source] += count
    smoothed = moves(script + " prior=1", t=table)
    assert len(smoothed) == 2 ** (order + 1)
    assert smoothed == pytest.approx({pair: (expected[pair] + 1) / (totals[pair[0]] + 2) for pair in smoothed})
    loglik = sum(count * math.log(count / totals[source]) for (source, _), count in expected.items())
    bic = -2 * loglik + 2**order * math.log(expected.total())
    score = mcl.run(script + "; score c", {"t": table})[0]
    assert score.value == pytest.approx([loglik, 2**order, expected.total(), bic], rel=1e-12)


@pytest.mark.parametrize("labels", ["abc", [1, 2, 3], [True, False]], ids=["words", "numbers", "truths"])
def test_one_column(labels, tmp_path):
    rng = random.Random(2)
    states = [rng.choice(labels) for _ in range(60)]
    expected = Counter(pairwise(str(state).lower() for state in states))
    for value in (
        states,
        np.array(states),
        pd.Series(states),
        pl.Series("x", states),
        pd.Series(states, index=DAYS[:60]),
    ):
        assert counts("chain c = fit t", t=value) == expected
    path = tmp_path / "t.csv"
    writers = [
        pd.Series(states).to_csv,
        pd.Series(states, name="x").to_csv,
        pd.Series(states, index=range(200, 80, -2), name="x").to_csv,
        pd.Series(states, index=pd.to_datetime(DAYS[:60]), name="x").to_csv,
        pl.DataFrame({"x": states}).write_csv,
        lambda path: np.savetxt(path, states, fmt="%s", header="x"),
        lambda path: np.savetxt(path, states, fmt="%s", header="One day on each line"),
        lambda path: path.write_text(r_text(["x"], list(enumerate(states, 1)))),
        lambda path: path.write_text(r_text(["x"], list(enumerate(states, 1)), " ")),
    ]
    for number, write in enumerate(writers):
        write(path)
        assert counts(f'chain c = fit "{path}"') == expected, number
        if number not in (0, 6):
            assert counts(f'chain c = fit "{path}" column=x') == expected, number


def test_a_series_keeps_its_times():
    series = pd.Series(list("aabab"), index=pd.Index([2024, 2023, 2022, 2021, 2020], name="year"), name="sky")
    with pytest.raises(MclError, match="time=year"):
        counts("chain c = fit t", t=series)
    assert counts("chain c = fit t time=year", t=series) == Counter(pairwise("babaa"))
    dated = series.set_axis(pd.to_datetime(series.index.astype(str)).rename(None))
    assert counts("chain c = fit t time=index", t=dated) == Counter(pairwise("babaa"))


@pytest.mark.parametrize("labels", ["abc", [1, 2, 3]], ids=["words", "numbers"])
@pytest.mark.parametrize("years", [range(2015, 2023), range(2022, 2014, -1), [2015, 2016, 2017, 2020, 2021]])
def test_a_row_for_each_sequence(labels, years, tmp_path):
    rows, seen = panel(5, range(2015, 2023), labels, holes=0.05)
    wide = pd.DataFrame(rows, columns=["firm", "year", "s"]).pivot(index="firm", columns="year", values="s")[
        list(years)
    ]
    expected = by_hand({(who, at): state for (who, at), state in seen.items() if 2015 + at in years})
    assert counts("chain c = fit t columns=* by=firm", t=wide) == expected
    wide.to_csv(tmp_path / "t.csv")
    for path in resaved(tmp_path / "t.csv"):
        assert counts(f'chain c = fit "{path}" columns=* by=firm') == expected, path.name
        assert counts(f'chain c = fit "{path}" columns=2015..2017 prior=1') == by_hand(
            {k: s for k, s in seen.items() if k[1] < 3}
        )
        with pytest.raises(MclError, match="by=firm"):
            counts(f'chain c = fit "{path}" columns=*')
    wide.rename_axis(index=None).to_csv(path := tmp_path / "t.csv")
    assert counts(f'chain c = fit "{path}" columns=*') == expected


JOURNEYS = {("a", "b", "a", "c"): 3, ("b", "b"): 2, ("c",): 4, ("c", "a", "b"): 1}


@pytest.mark.parametrize("mark", [">", " > ", ",", ";", "|", " ", "->", ""])
def test_a_cell_for_each_sequence(mark, tmp_path):
    expected = Counter(pair for path, count in JOURNEYS.items() for pair in list(pairwise(path)) * count)
    table = pd.DataFrame({"path": [mark.join(path) for path in JOURNEYS], "count": JOURNEYS.values()})
    table.to_csv(path := tmp_path / "t.csv", index=False)
    script = f'chain c = fit "{path}" column=path split="{mark}"'
    assert counts(script + " weight=count") == expected
    assert mcl.run(script + " weight=count; prob -> * in 0")[0].to_dict() == {"a": 0.3, "b": 0.2, "c": 0.5}
    with pytest.raises(MclError, match="weight=count"):
        counts(script)
    path.write_text("path\n" + "".join((mark.join(path) + "\n") * count for path, count in JOURNEYS.items()))
    assert counts(script) == counts(script.replace("column=path", "")) == expected


@pytest.mark.parametrize("separator", [",", " ", "\t"])
def test_ragged_rows_with_no_header(separator, tmp_path):
    lines = [separator.join(path) + "\n" for path, count in JOURNEYS.items() for _ in range(count)]
    expected = Counter(pair for path, count in JOURNEYS.items() for pair in list(pairwise(path)) * count)
    for seed in range(8):
        random.Random(seed).shuffle(lines)
        (path := tmp_path / "t.txt").write_text("".join(lines))
        assert counts(f'chain c = fit "{path}" columns=*') == expected, lines


def test_a_table_with_no_header_keeps_its_first_row(tmp_path):
    (path := tmp_path / "t.csv").write_text("2020-01-01,dry\n2020-01-02,wet\n2020-01-03,dry\n2020-01-04,dry\n")
    with pytest.raises(MclError, match='"V1" or "V2"'):
        counts(f'chain c = fit "{path}"')
    assert counts(f'chain c = fit "{path}" column=V2') == Counter(pairwise(["dry", "wet", "dry", "dry"]))


def test_missing_values_and_spellings():
    cells = ["1", "1.0", "NA", "2", "n/a", "2.000e+00", "1", "Null", "?", "NaN", "-99.0", "1", "2"]
    assert counts('chain c = fit t missing=[NA, "N/A", null, "?", nan, -99]', t=cells) == Counter(
        [("1", "1"), ("2", "1"), ("1", "2")]
    )
    assert counts("chain c = fit t", t=["TRUE", "True", "false", "true"]) == Counter(
        pairwise(["true", "true", "false", "true"])
    )
    assert counts("chain c = fit t missing=[]", t=["NA", "EU", "NA"]) == Counter([("NA", "EU"), ("EU", "NA")])


SHAPE = """chain shape {
  states well, NA, dead
  absorbing dead
  label home = well
  reward cost = {NA: 1/3}
  well -> [0.5, 0.5, 0]
  NA -> [0.2, 0.3, 0.5]
}
"""


def test_a_shape_keeps_its_states_labels_rewards_and_zeros():
    days = ["NA", "Well", "well", "NA", "?", "NA", "dead"]
    assert moves(SHAPE + "chain c = fit shape t prior=1", t=days) == pytest.approx(
        shares(
            {
                ("well", "well"): 2,
                ("well", "NA"): 2,
                ("NA", "well"): 2,
                ("NA", "NA"): 1,
                ("NA", "dead"): 2,
                ("dead", "dead"): 1,
            }
        )
    )
    cost, score = mcl.run(SHAPE + "chain c = fit shape t; expect cost from home in 1 exact; score c", {"t": days})
    assert str(cost.exact) == "1/6"
    assert score.value[:3] == pytest.approx([4 * math.log(0.5), 3, 4])
    with pytest.raises(MclError, match="row 1: this is a move from well to dead, which the shape rules out"):
        moves(SHAPE + "chain c = fit shape t", t=["well", "dead"])


def test_a_simulation_is_a_table():
    script = "chain w = [[0.9, 0.1], [0.5, 0.5]]; let days = simulate from 1 steps=50 runs=4 seed=1\n"
    paths = mcl.run(script + "days")[0].value
    expected = Counter((str(a), str(b)) for path in paths for a, b in pairwise(path))
    assert counts(script + "chain c = fit days column=state by=run") == expected
    with pytest.raises(MclError, match="by="):
        counts(script + "chain c = fit days column=state")


NETWORK = "network shape { node Rain { yes: 0.5, no: 0.5 }; node Wet | Rain { states true, false; _ -> [0.5, 0.5] } }\n"


def test_counted_cases(tmp_path):
    tally = {("yes", True): 30, ("yes", False): 10, ("no", True): 6, ("no", False): 54}
    cases = pd.DataFrame([case for case, count in tally.items() for _ in range(count)], columns=["Rain", "Wet"])
    loglik = sum(count * math.log(count / 100) for count in tally.values())
    tallies = {
        "count": cases.value_counts(),
        "0": cases.groupby(["Rain", "Wet"]).size().reset_index(),
        "len": pl.DataFrame(cases.to_dict("list")).group_by("Rain", "Wet").len(),
    }
    for weight, table in [("false", cases), *tallies.items()]:
        (table.write_csv if weight == "len" else table.to_csv)(tmp_path / "t.csv")
        for data in ("t", *(f'"{path}"' for path in resaved(tmp_path / "t.csv"))):
            session = mcl.Session({"t": table})
            session.run(NETWORK + f"network c = fit shape {data} weight={weight}")
            assert session.eval("prob Wet=true | Rain=yes").value == pytest.approx(0.75)
            assert session.eval("score c").value == pytest.approx([loglik, 3, 100, 3 * math.log(100) - 2 * loglik])
            if weight != "false":
                with pytest.raises(MclError, match="weight=false"):
                    session.run(f"network c = fit shape {data}")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("t,s\n1,a\n2,b\n,a\n", "time=t", "line 4: this row has no t"),
        ("t,s\n1,a\n2,b\n2,a\n3,a\n4,b\n", "time=t", "line 4: this row has the same t as line 3.*by="),
        ("t,s\n1,a\n2,b\n3,a\n", "time=t step=week", "holds numbers, not dates"),
        ("t,s\n1,a\n2,b\n3,a\n", "time=false step=week", "with no time="),
        ("t,s\n1,a\n2,b\n3,a\n", "time=t step=fortnight", "fortnight is not a step"),
        ("t,s\n1,a\n2,b\n3,a\n", "time=t step=5", "no transitions to count"),
        ("t,s\n1,a\n2,b\nsoon,a\n", "time=t", 'line 4: "soon" is not a number'),
        ("d,s\n2021-02-27,a\n2021-02-28,b\n2021-02-29,a\n", "time=d", 'line 4: "2021-02-29" is not a date'),
        ("d,s\n2021-02-27,a\n2021-02-28,b\n01/03/2021,a\n", "", 'line 4: "01/03/2021" is not a date.*time=false'),
        ("d,s\n2021-02-27 10:00,a\n2021-02-27 11:00,b\n", "time=d step=2", "needs a unit"),
        ("year,month,s\n2020,11,a\n2020,12,b\n2021,1,a\n", "time=month", r"write time=\[year, month\]"),
        ("year,month,s\n2020,11,a\n2021,1,b\n2020,12,a\n", "", r"add time=\[year, month\]"),
        ("year,quarter,s\n2020,3,a\n2020,4,a\n2021,1,b\n2021,2,b\n", "time=year", "has the same year"),
        ("year,day,s\n2020,3,a\n2020,4,a\n", "time=[year, day]", "do not make one time"),
        ("t,s\nNov,a\nDec,b\nJan,a\n", "time=t", "has no year"),
        ("t,s\n23:00,a\n00:00,b\n01:00,a\n", "time=t", "has no year"),
        ("s\na > b\nb > a > a\n", "", 'add split=">"'),
        ("visit,s\n3,b\n2,a\n1,a\n", "", "time=visit"),
        ("s\na>sale\na>null\n", 'split=">"', r"could be an outcome.*missing=\[\]"),
        ("s,visitors\na>b,10\nb>a,1\n", 'split=">"', "weight=visitors"),
        ("s\na -> b\nb -> a\n", 'split=">"', 'write split="->"'),
        ("s,n\na,1\nb,2\na,1\n", "weight=n", "line 3: the weight changes within a sequence"),
        ("s,n\na>b,1\nb>a,2\nTotal,3\n", 'split=">" weight=n', "line 4: this row could be data, or the total"),
        ("s\ndry\ndry.\ndry\n", "", "line 3: .* could be one name or two"),
        ("s\ndry\nwet day\n", "", 'absorbing "wet day"'),
        ("s\na\n#DIV/0!\na\n", "", "line 3: #DIV/0! is a formula that failed"),
        ("s\na\nb\na\n", 'split=">"', 'no cell of s holds ">"'),
        ("s\na\nb\na\n", "order=80", "too high"),
        ("s\na\nb\na\n", 'dates="%Y"', "it goes with time="),
    ],
)
def test_faults(text, options, message, tmp_path):
    (path := tmp_path / "t.csv").write_text(text)
    with pytest.raises(MclError, match=message):
        mcl.run(f'chain c = fit "{path}" column=s {options}')


def test_dates_in_order_vouch_for_their_parts():
    table = pd.DataFrame(
        {"date": DAYS, "month": [day.month for day in DAYS], "born": date(1990, 1, 1), "s": list("aab") * 30}
    )
    assert counts("chain c = fit t column=s", t=table) == Counter(pairwise(table.s))


def test_keys_too_wide_to_pack_are_sorted_all_the_same():
    keys = np.random.default_rng(1).integers(0, 9, 500)
    for scale in (1, 2**58):
        assert _stable_order(keys * scale).tolist() == sorted(range(500), key=keys.__getitem__)


def test_a_long_step_says_that_it_misses_early_ends():
    table = pd.DataFrame({"id": [1] * 4 + [2] * 4, "t": [1, 2, 3, 4] * 2, "s": [*"aaab", *"aaaa"]})
    script = "chain c = fit t column=s by=id time=t step={} {{ absorbing b }}"
    assert "stop at b" in declared(script.format(2), t=table)[1]
    assert not declared(script.format(1), t=table)[1]


def test_a_chain_of_histories_is_saved_and_shown(tmp_path):
    session = mcl.Session({"t": list("aababbaaabab")})
    expected = session.eval("chain c = fit t order=2; prob (a, a) -> (_, b) in 1").value
    assert expected == pytest.approx(2 / 3)
    session.run(f'save c to "{tmp_path / "c.mcl"}"')
    again = mcl.Session()
    again.run_file(tmp_path / "c.mcl")
    np.testing.assert_allclose(again["c"].matrix.toarray(), session["c"].matrix.toarray())
    assert list(again["c"].states) == list(session["c"].states)


@pytest.mark.parametrize(
    ("times", "parts"),
    [
        ("month starts", {"Year": "%Y", "Month": "%b"}),
        ("days", {"day": "%d", "month": "%m", "year": "%Y"}),
        ("weeks", {"year": "%G", "week": "%V"}),
        ("hours", {"date": "%Y-%m-%d", "time": "%H:%M"}),
        ("hours", {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H"}),
    ],
)
def test_a_time_in_several_columns(times, parts):
    rows, seen = panel(times, TIMES[times])
    table = pd.DataFrame(
        [{"id": who, "s": s, **{k: f"{at:{form}}" for k, form in parts.items()}} for who, at, s in rows]
    )
    with pytest.raises(MclError, match="goes back") as caught:
        counts("chain c = fit t column=s by=id", t=table)
    advice = caught.value.help.partition("add ")[2].partition(", and")[0]
    assert counts(f"chain c = fit t column=s by=id {advice}", t=table) == by_hand(seen)


@pytest.mark.parametrize("form", ["wave{}", "X{}", "rating_{}", "{} months"])
def test_numbered_headings_give_the_order(form):
    rows, seen = panel(form, [form.format(n) for n in range(1, 13)], holes=0)
    wide = pd.DataFrame(rows, columns=["id", "t", "s"]).pivot(index="id", columns="t", values="s")
    assert counts("chain c = fit t columns=* by=id", t=wide) == by_hand(seen)
    with pytest.raises(MclError, match=r"by=\[id, sex\]"):
        counts("chain c = fit t columns=* by=id", t=wide.assign(sex="a"))


def test_months_in_the_order_of_the_alphabet_are_refused():
    table = pd.DataFrame([list("abab"), list("aabb")], columns=["Nov", "Dec", "Jan", "Feb"])
    assert counts("chain c = fit t columns=*", t=table) == Counter([*pairwise("abab"), *pairwise("aabb")])
    with pytest.raises(MclError, match="not in order"):
        counts("chain c = fit t columns=*", t=table.sort_index(axis=1))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("flow,s\nm3/s,class\n1.2,a\n2.5,b\n3.1,a\n4,a\n", "column=s"),
        (
            "day\ts\n20d\t10s\n2021-01-01\ta\n2021-01-02\tb\n2021-01-03\ta\n2021-01-04\ta\nSource: invented\n",
            "column=s",
        ),
        ("id,s\n1.1,a\n1.1,b\n1.10,b\n1.10,a\n1.10,a\n", "column=s by=id"),
        ("a,b\nb,a\na,a\n", "columns=*"),
        ("NA,a,b\nb,a,a\n", "columns=*"),
        ("# two visits\nv1,v2\na,b\nb,a\na,a\n", "columns=*"),
        ("t,s\n27-Feb,a\n28-Feb,b\n1-Mar,a\n2-Mar,a\n", 'column=s time=t dates="%d-%b"'),
    ],
)
def test_what_is_no_observation(text, options, tmp_path):
    (path := tmp_path / "t.csv").write_text(text)
    assert counts(f'chain c = fit "{path}" {options}') == Counter(pairwise("abaa"))


def test_a_list_in_a_cell_is_a_sequence():
    for frame in (pd.DataFrame, pl.DataFrame):
        assert counts('chain c = fit t split=">"', t=frame({"p": [["a", "b"], ["b", "a", "a"]]})) == Counter(
            pairwise("abaa")
        )


@pytest.mark.parametrize("columns", ["*", "[from, to]"])
def test_weighted_rows_of_moves(columns):
    table = pd.DataFrame({"from": [*"aaab"], "to": [*"aaba"], "n": [0.1, 0.2, 0.7, 1]})
    script = f"chain c = fit t columns={columns} weight=n "
    for prior, expected in (("", "3/10"), ("prior=1/3", "19/50")):
        assert str(mcl.run(script + prior + "; prob a -> a in 1 exact", {"t": table})[0].exact) == expected
    with pytest.raises(MclError, match="weight=n"):
        counts(f"chain c = fit t columns={columns}", t=table)


def test_a_frame_is_read_as_its_file_would_be():
    table = pd.DataFrame({"t": np.float32([0.1, 0.2, 0.3, 0.5, 0.6]), "u": [1, 2, 3, 4, -99], "s": [*"abbaa"]})
    assert counts("chain c = fit t column=s time=t", t=table) == Counter([("a", "b"), ("b", "b"), ("a", "a")])
    with pytest.raises(MclError, match="row 4: this row has no u"):
        counts("chain c = fit t column=s time=u missing=[-99]", t=table)


def test_odd_columns_beside_the_states_do_no_harm():
    odd = [pl.Series([b"\xff"] * 3), pl.Series([1, 2, 3], dtype=pl.Int128), pl.Series([{"x": 1}] * 3)]
    frames = [pl.DataFrame({"s": [*"aba"], "other": column}) for column in odd]
    frames.append(pd.DataFrame([["a", {}], ["b", {}], ["a", {}]], columns=pd.Index(["s", pd.NA], dtype="string")))
    for frame in frames:
        assert counts("chain c = fit t column=s", t=frame) == Counter(pairwise("aba"))


def test_a_shape_can_mind_letter_case():
    script = "chain shape { states AA, Na; _ -> [1/2, 1/2] }; chain c = fit shape t prior=1 "
    assert counts(script + "missing=[NA]", t=["aa", "Na", "NA", "AA"]) == Counter([("AA", "Na")])
    with pytest.raises(MclError, match='"aa" is not a state'):
        counts(script + "ignore_case=false", t=["aa", "Na"])


def test_an_opendocument_sheet(tmp_path):
    rows, seen = panel(1, TIMES["month ends"])
    pd.DataFrame(rows, columns=["id", "date", "s"]).to_excel(path := tmp_path / "t.ods")
    assert counts(f'chain c = fit "{path}" column=s by=id time=date') == by_hand(seen)


@pytest.mark.parametrize("gap", ["", "NA"])
@pytest.mark.parametrize("late", [30, 300])
def test_a_column_that_begins_late_is_still_seen(gap, late):
    states = list("aab" * 200)[: late + len(DAYS)]
    dates, amounts = ([gap] * late + list(map(str, cells)) for cells in (DAYS[::-1], range(len(DAYS))))
    with pytest.raises(MclError, match="when goes back"):
        counts("chain c = fit t column=s", t=pd.DataFrame({"when": dates, "s": states}))
    with pytest.raises(MclError, match="weight=n"):
        counts("chain c = fit t column=s", t=pd.DataFrame({"n": amounts, "s": states}))
    with pytest.raises(MclError, match="a number"):
        counts("chain c = walk t", t=pd.DataFrame({"from": states, "to": states[::-1], "amount": amounts}))


def test_a_series_too_long_for_a_list_is_a_table():
    states = np.random.default_rng(1).integers(0, 2, 2_000_001)
    expected = np.bincount(2 * states[:-1] + states[1:])
    found = counts("chain c = fit t", t=pd.Series(states))
    assert [found[a, b] for a in "01" for b in "01"] == expected.tolist()
