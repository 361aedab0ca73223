"""The message for each script of wrong/scripts.txt. Set UPDATE_SNAPSHOTS=1 to accept new wording."""

import os
from pathlib import Path

import pytest

import mcl
from mcl.display.diagnostics import error_text

FOLDER = Path(__file__).parent / "wrong"


def message_for(script):
    with pytest.raises(mcl.MclError) as caught:
        list(mcl.Session().stream(script, "wrong.mcl"))
    return error_text(caught.value)


def test_every_message_reads_as_it_did():
    scripts = (FOLDER / "scripts.txt").read_text(encoding="utf-8").split("---\n")
    messages = "\n\n".join(map(message_for, scripts)) + "\n"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        (FOLDER / "messages.txt").write_text(messages, encoding="utf-8")
    assert messages == (FOLDER / "messages.txt").read_text(encoding="utf-8")
