"""The `mcl` command."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcl.errors import MclError, did_you_mean, listing
from mcl.runtime.limits import DESCRIPTIONS, Limits
from mcl.session.script_text import ScriptText
from mcl.shell.console import FORMATS, Console

if TYPE_CHECKING:
    from mcl.session.api import Session

FAULT, INTERRUPTED, CLOSED_PIPE = 1, 130, 141  # argparse exits with 2 for wrong usage


def main(arguments: Sequence[str] | None = None) -> int:
    gc.set_threshold(20_000)  # By default, collections take a third of the time that a long script needs to parse.
    atexit.register(gc.freeze)  # Python's last collections would only delay the exit.
    try:
        options = _options(arguments)
        _prepare_streams(options.format)
        console = Console(options.format)
        try:
            with ExitStack() as resources:
                return _run(options, console, resources)
        except MclError as error:
            console.error(error)
            return FAULT
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return INTERRUPTED
    except OSError as fault:
        # Python flushes standard output again as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(fault, BrokenPipeError):
            return CLOSED_PIPE
        print(f"error: {fault.strerror or fault}", file=sys.stderr)
        return FAULT


def _run(options: argparse.Namespace, console: Console, resources: ExitStack) -> int:
    if options.version:
        from importlib.metadata import version

        print(f"mcl {version('mcl-lang')}")
        return 0
    scripts = [*map(read_script, options.files), *(ScriptText(text, "<command>") for text in options.command)]
    if not scripts and not options.interactive and (options.check or not sys.stdin.isatty()):
        scripts = [read_script("-")]
    executor = None
    if options.cluster:
        from mcl.runtime.cluster import connect

        executor = resources.enter_context(connect(options.cluster))
    new_session = partial(_session, options, console, executor)
    if options.check:
        return _check(scripts, new_session, console)
    session = None
    if scripts:
        session = new_session()
        try:
            for script in scripts:
                console.results(session.stream(*script))
        except MclError as error:
            if not options.interactive:
                raise
            console.error(error)
        if not options.interactive:
            session.require_params_used()
            return 0
    from mcl.shell.repl import interact

    interact(new_session, console, session)
    return 0


def _check(scripts: list[ScriptText], new_session: "Callable[[], Session]", console: Console) -> int:
    session = new_session()
    with console.progress.running():
        errors = session.check_in_order(scripts)
    for number, error in enumerate(errors):
        console.err.write("\n" if number else "")
        console.error(error)
    return FAULT if errors else 0


def _session(options: argparse.Namespace, console: Console, executor: Any) -> "Session":
    from mcl.session.api import Code, Session

    return Session(
        {name: Code(text) for name, text in options.define},
        limits=Limits(**dict(options.limit)),
        executor=executor,
        threads=options.threads,
        on_note=console.note,
        on_progress=console.progress.report,
    )


def read_script(name: str) -> ScriptText:
    if name != "-":
        from mcl.formats.files import read_text

        return ScriptText(read_text(Path(name), None), name, Path(name).parent)
    try:
        return ScriptText(sys.stdin.buffer.read().decode("utf-8-sig"), "<stdin>")
    except UnicodeDecodeError as fault:
        line = fault.object.count(b"\n", 0, fault.start) + 1
        raise MclError(f"line {line} of the input is not UTF-8 text", "save the script as UTF-8") from None


def _prepare_streams(format: str) -> None:
    """Data for another program is always UTF-8. For a reader, what the encoding lacks is spelt out."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            is_data = stream is sys.stdout and format != "text" and not stream.isatty()
            stream.reconfigure(encoding="utf-8" if is_data else None, errors="backslashreplace")


def _options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="mcl",
        usage="mcl [options] [FILE ...]",
        description="Answer questions about Markov chains and Bayesian networks. With no script, start the REPL.",
        epilog=f"The limits are {listing(DESCRIPTIONS, 20)}. In the REPL, :help describes the language.",
        formatter_class=partial(argparse.HelpFormatter, width=100, max_help_position=28),
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("files", nargs="*", type=_file, metavar="FILE", help='scripts to run, in one session; "-" is standard input')
    add("-c", dest="command", action="append", default=[], metavar="TEXT", help="run this text, after any files")
    add("-i", dest="interactive", action="store_true", help="then enter the REPL")
    add("-D", dest="define", action="append", default=[], type=_pair, metavar="NAME=VALUE", help='override a "let"')
    add("--check", action="store_true", help="report every error, and answer nothing")
    add("--format", choices=FORMATS, default="text", metavar="FORMAT", help=listing(FORMATS, last="or"))
    add("--limit", action="append", default=[], type=_limit, metavar="NAME=N", help="change a limit")
    add("--threads", type=_threads, metavar="N", help="the most threads to use; one per core by default")
    add(
        "--cluster",
        metavar="ADDRESS",
        help="run samples and slices on the Dask cluster whose scheduler is at this address",
    )
    add("--version", action="store_true", help="show the version")
    options = parser.parse_intermixed_args(arguments)
    if options.check and options.interactive:
        parser.error("--check answers nothing, so it cannot go with -i")
    return options


def _file(name: str) -> str:
    if name != "-" and not os.path.exists(name):
        raise argparse.ArgumentTypeError(f"there is no file {name!r}")
    return name


def _pair(text: str) -> tuple[str, str]:
    name, _, value = (part.strip() for part in text.partition("="))
    if not name or not value:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name, value


def _limit(text: str) -> tuple[str, float]:
    name, value = _pair(text)
    if name not in DESCRIPTIONS:
        advice = did_you_mean(name, DESCRIPTIONS) or f"the limits are {listing(DESCRIPTIONS, 20)}"
        raise argparse.ArgumentTypeError(f"there is no limit {name!r}; {advice}")
    try:
        amount = float(value)
    except ValueError:
        amount = 0
    if not amount > 0:
        raise argparse.ArgumentTypeError(f"{name} must be a positive number, not {value!r}")
    return name, int(amount) if amount.is_integer() else amount


def _threads(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number of at least 1, not {text!r}")
    return int(text)
