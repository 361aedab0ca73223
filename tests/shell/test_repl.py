"""The real command, in a real pseudo-terminal."""

import os
import sys

import pexpect
import pytest


class Terminal:
    def __init__(self, home, *arguments, **variables):
        # Nothing here answers a request for the cursor's position.
        plain = {"TERM": "xterm", "NO_COLOR": "1", "PROMPT_TOOLKIT_NO_CPR": "1", "XDG_STATE_HOME": str(home)}
        self.process = pexpect.spawn(
            sys.executable,
            ["-m", "mcl", *arguments],
            env=os.environ | plain | variables,
            cwd=home,
            encoding="utf-8",
            dimensions=(40, 120),
            timeout=60,
        )

    def ready(self):
        self.process.expect_exact("\x1b[?2004h")  # Each new prompt turns bracketed paste on.

    def type(self, keys, *expected):
        self.process.send(keys)
        for text in expected:
            self.process.expect_exact(text)

    def enter(self, keys, *expected):
        self.type(keys + "\r", *expected)
        self.ready()

    def leave(self):
        self.process.sendeof()
        self.process.expect(pexpect.EOF)
        return self.process.wait()


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments, **variables):
        started.append(Terminal(tmp_path, *arguments, **variables))
        return started[-1]

    yield start
    for terminal in started:
        terminal.process.close(force=True)


def test_a_working_session(start):
    terminal = start()
    terminal.ready()
    terminal.enter("chain weather {\rstates sunshine, rain\rsunshine -> sunshine: 3/4, rain: rest\rrain -> sunshine\r}")
    terminal.enter("prob rain -> suns\t in 2", "[weather]", "0.75")
    terminal.enter("ans * 1000", "750")
    terminal.enter("prob rain -> sunshin", "error", "^^^^^^^", 'did you mean "sunshine"')
    terminal.type("prob rain -> rain in 9 sample seconds=600\r", " s  ")  # the progress bar
    terminal.type("\x03", "interrupted")
    terminal.ready()
    terminal.enter("stationary weather", "0.8", "█")
    terminal.enter("\x1b[200~let a = 111\n:models\nlet b = a * 3\nb\x1b[201~", "2 states", "333")
    assert terminal.leave() == 0


def test_history_lasts_and_can_be_searched(start):
    first = start()
    first.ready()
    first.enter("1234 * 2", "2468")
    first.enter("5 + 5", "10")
    first.leave()
    second = start()
    second.ready()
    second.enter("\x121234\r", "2468")
    assert second.leave() == 0


def test_a_script_can_be_continued_after_its_error(start):
    terminal = start("-i", "-c", "let a = 21; oops")
    terminal.type("", "error")
    terminal.ready()
    terminal.enter("a * 202", "4242")
    assert terminal.leave() == 0


def test_a_dumb_terminal(start):
    terminal = start(TERM="dumb")
    terminal.type("", "mcl> ")
    terminal.type("(1200 +\r", "...")
    terminal.type("34)\r", "1234", "mcl> ")
    assert terminal.leave() == 0


def test_colour_is_for_terminals_that_want_it(start):
    assert "\x1b[" in start("-c", "1", NO_COLOR="").process.read()
    assert "\x1b[" not in start("-c", "1").process.read()
