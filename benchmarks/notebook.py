"""Fit ten million dated events from a DataFrame in a Jupyter kernel, beside pandas' own sort, shift and crosstab."""

import time

from jupyter_client.manager import run_kernel

EVENTS = """
import numpy as np, pandas as pd
rng, count = np.random.default_rng(1), 10**7
df = pd.DataFrame({
    "id": np.repeat(np.arange(count // 100), 100),
    "date": np.datetime64("2020-01-01") + np.tile(np.arange(100), count // 100),
    "state": np.array(list("ABCDEFGH"), dtype=object)[rng.integers(0, 8, count)],
})
"""
SHUFFLE = "df = df.sample(frac=1, random_state=1, ignore_index=True)"
FORMS = {
    "Days, in order": "",
    "Days, shuffled": SHUFFLE,
    "Days and ids as text, shuffled": f'df = df.astype({{"id": str, "date": str}}); {SHUFFLE}',
    "Uneven moments, shuffled": f'df["date"] += rng.integers(0, 8 * 10**10, count).astype("m8[us]"); {SHUFFLE}',
}
OURS = [
    "%%mcl df\nchain c = fit df column=state by=id time=date",
    "found = %mcl prob * -> * in 1\nfound = found.to_pandas()",
]
PANDAS = [
    """ordered = df.sort_values(["id", "date"])
expected = pd.crosstab(ordered.state, ordered.groupby("id").state.shift(-1), normalize="index")"""
]
AGREE = "np.testing.assert_allclose(found.loc[expected.index, expected.columns], expected)"


def seconds(kernel, cells):
    started = time.perf_counter()
    for cell in cells:
        reply = kernel.execute_interactive(cell, output_hook=lambda message: None)["content"]
        assert reply["status"] == "ok", reply
    return time.perf_counter() - started


def main():
    print("| Events | mcl | pandas | Ratio |\n|---|---|---|---|")
    for name, change in FORMS.items():
        with run_kernel() as kernel:
            seconds(kernel, ["%load_ext mcl", EVENTS, change])
            ours, theirs = (min(seconds(kernel, cells) for _ in range(2)) for cells in (OURS, PANDAS))
            seconds(kernel, [AGREE])
        print(f"| {name} | {ours:.2f} s | {theirs:.2f} s | **{theirs / ours:.1f}×** |", flush=True)


if __name__ == "__main__":
    main()
