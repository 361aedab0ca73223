"""Networks and evidence from files. The extension picks the reader, which is imported only then."""

from importlib import import_module
from pathlib import Path

from mcl.data.faults import reading
from mcl.engines.networks.network import Network
from mcl.errors import MclError, listing
from mcl.formats.files import extension, read_bytes, read_text

NETWORK_READERS = {
    ".bif": "bif",
    ".xmlbif": "xmlbif",
    ".bifxml": "xmlbif",
    ".xml": "xmlbif",
    ".net": "hugin",
    ".xdsl": "genie",
    ".elv": "elvira",
    ".uai": "uai",
}


def load_network(path: Path, *, encoding: str | None = None) -> Network:
    reader = NETWORK_READERS.get(extension(path))
    if reader is None:
        raise MclError(f"{path.name} is not a kind of network file", f"mcl reads {listing(NETWORK_READERS)}")
    # XML declares its own encoding, and Elvira writes Latin-1.
    if reader in ("xmlbif", "genie") and not encoding:
        content: str | bytes = read_bytes(path)
    else:
        content = read_text(path, encoding or ("latin-1" if reader == "elvira" else None))
    with reading(path.name):
        network: Network = import_module(f"mcl.formats.networks.{reader}").read(content).build(path.name)
    return network


def load_evidence(path: Path, *, encoding: str | None = None) -> list[tuple[str, str]]:
    """Pairs of a node and its state."""
    from mcl.formats.networks.uai import read_evidence

    text = read_text(path, encoding)
    with reading(path.name):
        return read_evidence(text)
