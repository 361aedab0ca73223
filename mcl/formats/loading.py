"""Models and data from files. The extension picks the reader, which is imported only then."""

from importlib import import_module
from pathlib import Path

from mcl.errors import listing
from mcl.formats.faults import Fault, reading
from mcl.formats.files import extension, read_text
from mcl.networks.network import Network

_NETWORK_READERS = {".bif": "bif", ".uai": "uai"}


def load_network(path: Path, *, encoding: str | None = None) -> Network:
    with reading(path):
        if not (reader := _NETWORK_READERS.get(extension(path))):
            raise Fault("this is not a kind of network file", f"mcl reads {listing(_NETWORK_READERS)}")
        network: Network = import_module(f"mcl.formats.{reader}").read(read_text(path, encoding)).build(path.name)
        return network


def load_evidence(path: Path, *, encoding: str | None = None) -> list[tuple[str, str]]:
    from mcl.formats.uai import read_evidence

    with reading(path):
        return read_evidence(read_text(path, encoding))
