"""A matrix saved by numpy.save, numpy.savez or scipy.sparse.save_npz. Nothing is ever unpickled."""

import math
from io import BytesIO
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from mcl.core.states import States
from mcl.data.columns import LARGEST_WEIGHT
from mcl.data.faults import Fault
from mcl.errors import MclError, listing
from mcl.formats.chains.links import Links
from mcl.numerics.arrays import Array, Ints
from mcl.runtime.context import limits


def read(content: bytes) -> Links:
    try:
        arrays = _archive(content) if content.startswith(b"PK") else {"": _array(content)}
    except MclError:
        raise
    except Exception:  # zipfile, zlib and numpy's header parser each fail in many ways of their own
        raise Fault("this is not a numpy file, or it is damaged") from None
    if "format" in arrays and "shape" in arrays:
        return _sparse(arrays)
    if len(arrays) != 1:
        raise Fault(f"expected one matrix, but the archive holds {listing(arrays) or 'nothing'}")
    (matrix,) = arrays.values()
    size = _size(matrix.shape)
    _require_real(matrix)
    sources, targets = np.nonzero(matrix)
    return _links(size, sources, targets, matrix[sources, targets])


def _archive(content: bytes) -> dict[str, Array]:
    with ZipFile(BytesIO(content)) as archive:
        limits().check("file_bytes", sum(member.file_size for member in archive.infolist()), "this archive")
        arrays = {}
        for member in archive.infolist():
            with archive.open(member) as file:
                arrays[member.filename.removesuffix(".npy")] = _array(file.read(member.file_size))
        return arrays


def _array(content: bytes) -> Array:
    """Unlike numpy.load, this takes no memory on the header's word."""
    file = BytesIO(content)
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, by_columns, kind = read_header(file)
    if kind.hasobject:
        raise Fault("the array holds Python objects, which are never loaded", "save it as an array of floats")
    if math.prod(shape) * kind.itemsize != len(content) - file.tell():
        raise Fault(f"the data does not fit an array of shape {shape}", "is the file cut short?")
    return np.frombuffer(content, kind, offset=file.tell()).reshape(shape, order="F" if by_columns else "C")


def _size(shape: tuple[int, ...]) -> int:
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] < 1:
        raise Fault(f"a chain needs a square matrix, not one of shape {shape}")
    limits().check("states", shape[0], "this matrix")
    return shape[0]


def _require_real(array: Array) -> None:
    if array.dtype.kind not in "biuf":
        raise Fault(f"the array holds {array.dtype.name}, not real numbers")


def _sparse(arrays: dict[str, Array]) -> Links:
    damaged = Fault("the arrays of this sparse matrix do not fit together")

    def integers(name: str) -> Ints:
        if name not in arrays or arrays[name].dtype.kind not in "iu" or arrays[name].ndim != 1:
            raise damaged
        return arrays[name].astype(np.int64)

    layout = arrays["format"].tobytes().replace(b"\0", b"")
    size = _size(tuple(integers("shape").tolist()))
    if layout == b"coo":
        sources, targets = integers("row"), integers("col")
    elif layout in (b"csr", b"csc"):
        targets, indptr = integers("indices"), integers("indptr")
        if len(indptr) != size + 1 or indptr[0] or indptr[-1] != len(targets) or (indptr[1:] < indptr[:-1]).any():
            raise damaged
        sources = np.repeat(np.arange(size), np.diff(indptr))
    else:
        raise Fault("the sparse matrix is not in CSR, CSC or COO form", "convert it with .tocsr() before saving")
    if "data" not in arrays or not sources.shape == targets.shape == arrays["data"].shape:
        raise damaged
    if any(((ends < 0) | (ends >= size)).any() for ends in (sources, targets)):
        raise damaged
    _require_real(arrays["data"])
    if layout == b"csc":
        sources, targets = targets, sources
    return _links(size, sources, targets, arrays["data"])


def _links(size: int, sources: Ints, targets: Ints, values: Array) -> Links:
    with np.errstate(all="ignore"):
        weights = values.astype(np.float64)
    for link in np.flatnonzero(~((weights >= 0) & (weights < LARGEST_WEIGHT)))[:1]:
        place = f"row {sources[link] + 1}, column {targets[link] + 1}"
        raise Fault(f"{place} holds {weights[link]:g}, which is not a probability or a weight")
    return Links(States.of(range(1, size + 1)), sources, targets, weights)
