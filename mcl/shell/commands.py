"""What the REPL does with an entry: run its statements, and obey its `:` commands."""

import os
import re
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

from mcl.core.results import Result
from mcl.display.blocks import SCREEN, Block, Line, TableBlock
from mcl.display.text import block_lines
from mcl.errors import MclError, did_you_mean, listing
from mcl.formats.files import read_text, write_whole
from mcl.kinds.registry import KINDS
from mcl.session.api import Session
from mcl.session.completion import Candidate
from mcl.shell.completion import complete, members_of_models
from mcl.shell.console import Console
from mcl.shell.help import COMMANDS, help_text
from mcl.shell.highlight import highlighted
from mcl.shell.interrupts import careful_interrupts
from mcl.syntax import tree
from mcl.syntax.lexer import depth_of
from mcl.syntax.names import quoted
from mcl.syntax.parser import is_unfinished, parse

_HABITS = {"help": ":help", "?": ":help", "quit": ":quit", "exit": ":quit"}  # what other prompts have taught


class Workbench:
    """A session, and all of the REPL that needs no terminal."""

    def __init__(self, new_session: Callable[[], Session], console: Console, session: Session | None = None) -> None:
        self._new_session, self._console = new_session, console
        self.session = session or new_session()
        self._is_timing = False
        self._saved: dict[Path, str] = {}

    def complete(self, text: str) -> tuple[str, list[Candidate]]:
        return complete(text, self.session)

    highlighted, depth_of = staticmethod(highlighted), staticmethod(depth_of)

    def needs_more(self, entry: str) -> bool:
        return any(not part.startswith(":") and is_unfinished(part) for part in _parts(entry)[-1:])

    def enter(self, entry: str) -> None:
        """Whatever goes wrong, the session lives on. `:quit` raises EOFError, as Ctrl-D does."""
        try:
            if (word := entry.strip().removesuffix("()")) in _HABITS and word not in self.session:
                entry = _HABITS[word]
            with careful_interrupts():
                for part in _parts(entry):
                    if part.startswith(":"):
                        self._obey(part)
                    else:
                        self._run(part, timed=self._is_timing)
        except MclError as error:
            self._console.error(error)
        except KeyboardInterrupt:
            self._console.err.write("\ninterrupted; the session is as it was before that statement\n")
        except (EOFError, BrokenPipeError):
            raise
        except Exception:
            self._console.err.write(f"{traceback.format_exc()}that is a fault in mcl, and not in what you typed\n")

    def _run(self, text: str, name: str = "<repl>", folder: Path | None = None, timed: bool = False) -> None:
        def results() -> Iterator[Result]:
            for result in self.session.stream(text, name, folder):
                if result.kind not in ("plot", "model"):
                    self.session["ans"] = result
                # What was just typed is still on the screen.
                is_echo = result.query == text.strip() and self._console.format == "text" and result.kind != "model"
                yield result if not is_echo else result.with_provenance(query="")

        started = time.perf_counter()
        self._console.results(results())
        if timed:
            self._console.err.write(f"took {time.perf_counter() - started:.3f} s\n")

    def _obey(self, line: str) -> None:
        command, _, argument = line.strip().partition(" ")
        is_forced, command, argument = command.endswith("!"), command.removesuffix("!"), argument.strip()
        meant = [name for name in COMMANDS if name.startswith(command)]
        if len(meant) > 1:
            raise MclError(f"{command} could be {listing(meant, last='or')}")
        if not meant:
            raise MclError(f"there is no command {command}", did_you_mean(command, COMMANDS) or ":help lists them")
        bare = argument[1:-1] if len(argument) > 1 and argument[0] == argument[-1] == '"' else argument
        match meant[0], bool(argument):
            case ":help", _:
                self._console.out.write(help_text(bare, self._console.out.width, self._console.out.colour) + "\n")
            case ":models", False:
                rows = [[name, KINDS[model.kind].view(model).summary()] for name, model in self.session.models.items()]
                self._print([TableBlock(["", ""], rows, 2) if rows else Line("no models yet; :help chain shows one")])
            case ":show", True:
                self._show(bare)
            case ":load", True:
                path = _path(bare)
                self._run(read_text(path), bare, path.parent, self._is_timing)
            case ":save", True:
                self._save(bare, is_forced)
            case ":time", True:
                self._run(argument, timed=True)
            case ":time", False:
                self._is_timing = not self._is_timing
                self._print([Line(f"timing is {'on' if self._is_timing else 'off'}")])
            case ":reset", False:
                self.session = self._new_session()
                self._print([Line("the session is empty")])
            case ":quit", False:
                raise EOFError
            case name, _:
                raise MclError(
                    f"{name} {'takes no' if argument else 'needs an'} argument", f"write {COMMANDS[name].usage}"
                )

    def _save(self, name: str, is_forced: bool) -> None:
        """A script that was loaded has comments and queries, which the session does not keep."""
        path, script = _path(name), self.session.script()
        if path.is_file() and not is_forced:
            kept = {*script.splitlines(), *self._saved.get(path.resolve(), "").splitlines()}
            if not kept.issuperset(filter(None, read_text(path).splitlines())):
                raise MclError(f"{name} has lines that saving would lose", f"choose another name, or :save! {name}")
        write_whole(path, script)
        self._saved[path.resolve()] = script
        self._print([Line(f"saved the session to {name}")])

    def _show(self, name: str) -> None:
        kind = self.session.names.get(name)
        if kind == "value" or kind in KINDS:
            self._console.results(self.session.stream(quoted(name), "<repl>"))
        elif kind:
            declarations = (each for each in parse(self.session.script()) if isinstance(each, tree.Declaration))
            sources = [each.span.text for each in declarations if each.binds == name]
            self._print([Line(line) for line in sources[-1].split("\n")])
        elif name in (members := members_of_models(self.session)):
            self._print(members[name](SCREEN))
        else:
            close = did_you_mean(name, [*self.session.names, *members])
            raise MclError(f"nothing is called {name}", close or ":models lists the models")

    def _print(self, blocks: list[Block]) -> None:
        out = self._console.out
        out.write("".join(line + "\n" for line in block_lines(blocks, out.width, out.colour, out.fancy)))


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))


def _parts(entry: str) -> list[str]:
    """A pasted entry may mix commands, each on a line of its own, with statements."""
    parts = re.split(r"(?m)^[ \t]*(:[a-z?].*|:$)\n?", entry)
    return [part for part in parts if part.strip()]
