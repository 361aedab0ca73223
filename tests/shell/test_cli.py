import io
import json
import os
import signal
import subprocess
import sys

import pytest

from mcl.shell.cli import main

COIN = "let p = 1/4\nchain coin { states h, t; h -> h: p, t: rest; t -> h: p, t: rest }\n"
MCL = [sys.executable, "-m", "mcl"]


@pytest.fixture
def run(capsys, monkeypatch):
    def run(*arguments, piped=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def test_files_and_commands_share_a_session(run, tmp_path):
    (tmp_path / "coin.mcl").write_text(COIN)
    (tmp_path / "main.mcl").write_text('include "coin.mcl"')
    assert run(str(tmp_path / "main.mcl"), "-c", "prob h -> t in 1") == (0, "prob h -> t in 1  [coin]\n  0.75\n", "")


def test_piped_input_as_windows_saves_it(run):
    status, out, _ = run("--format", "json", piped=(COIN + "stationary").replace("\n", "\r\n").encode("utf-8-sig"))
    answer = json.loads(out)
    assert (status, answer["line"], answer["model"], answer["method"]) == (0, 3, "coin", "computed")
    assert answer["value"] == pytest.approx({"h": 0.25, "t": 0.75})


def test_an_error_follows_the_results_before_it(run):
    status, out, err = run("--format", "json", "-c", COIN + "1 + 1\nprob h -> tt")
    first, last = map(json.loads, out.splitlines())
    assert (status, first["value"], last["error"]["line"], last["error"]["column"]) == (1, 2, 4, 11)
    assert "4 | prob h -> tt\n  |           ^^\n" in err


def test_defines(run):
    assert run("-D", "p=1/2", "-c", COIN + "prob h -> t in 1")[1].endswith("  0.5\n")
    status, _, err = run("-D", "qq=1/2", "-c", COIN)
    assert status == 1
    assert "qq" in err


def test_check_reports_every_error_and_answers_nothing(run):
    status, out, err = run("--check", "-c", COIN + "prob h -> x\nstationary\nprob y -> t")
    assert (status, out, err.count("error:")) == (1, "", 2)
    assert run("--check", "-c", COIN + "stationary") == (0, "", "")


def test_a_limit_is_applied(run):
    status, _, err = run("--limit", "states=1e2", "-c", "chain c { states x in 0..999; x -> x }")
    assert status == 1
    assert "limit of 100" in err


def test_the_repl_reads_a_pipe_and_outlives_errors(run):
    status, out, err = run("-i", "-c", COIN, piped=b"oops\n(p +\n1)\n:models\n")
    assert (status, out.split()[:2], err.count("error:")) == (0, ["1.25", "coin"], 1)


def test_other_formats(run):
    assert run("--format", "csv", "-c", COIN + "prob h -> * in 1")[1].split()[1:] == ["h,0.25,coin", "t,0.75,coin"]
    assert "| t | 0.75 |" in run("--format", "markdown", "-c", COIN + "prob h -> * in 1")[1]


@pytest.mark.parametrize(
    "arguments",
    [
        "--format xml",
        "-D p",
        "--limit state=5",
        "--limit states=nan",
        "--threads 0",
        "absent.mcl",
        "-i --check",
        "--what",
    ],
)
def test_bad_usage(run, arguments):
    assert run(*arguments.split())[:2] == (2, "")


def test_input_that_is_not_utf8(run):
    status, _, err = run(piped=b"1\nlet a\xf1o = 1")
    assert status == 1
    assert "line 2" in err


def test_a_terminal_that_knows_only_ascii():
    script = 'chain c { states "☀", b; "☀" -> "☀": 0.5, b: rest; b -> "☀" }; prob b -> * in 2 sample n=100 seed=1'
    done = subprocess.run([*MCL, "-c", script], env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"\\u2600" in done.stdout
    assert b"+/-" in done.stdout


def test_a_closed_pipe_is_quiet():
    command = [*MCL, "--format", "csv", "-c", "[k / 7 for k in 1..50000]"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_ctrl_c():
    command = [*MCL, "-c", COIN + "1\nprob h -> t in 5 sample seconds=600"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
        assert process.returncode == 130


@pytest.mark.parametrize("format", ["text", "json"])
def test_a_small_script_imports_nothing_heavy(format):
    arguments = ["--format", format, "-c", COIN + "stationary"]
    code = f"import sys, mcl.shell.cli as cli; cli.main({arguments}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "mcl.shell.console" in loaded
    assert not {"prompt_toolkit", "matplotlib", "numba", "scipy", "subprocess"} & set(loaded)
