"""Model files: one ZIP that holds a JSON manifest and safetensors arrays. Loading runs no code.

Members are read by their two fixed names, into memory; nothing is ever extracted.
"""

import json
import sys
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from structkit.core import __version__
from structkit.core.base import limits
from structkit.core.base.errors import InputError, StructkitError, UsageError
from structkit.core.base.files import PathArg, atomic_path, is_standard_stream, require_file

FORMAT_VERSION = 2
_MANIFEST, _ARRAYS = "manifest.json", "arrays.safetensors"
_FREELY_PACKED = 16 * 2**20
_RECORDS = ("config", "summary", "history", "position", "pretrained")
"""The parts of a manifest that hold settings and scores, in which infinity can be meant."""
_RESTORE = "Copy the model file again, or train it again."


@dataclass(frozen=True, slots=True)
class Archive:
    """A model as stored.

    Every manifest has `format_version`, `kind` and `versions`. By convention it also has
    `config`, and `summary`: the facts that `info` prints, such as tasks and dev scores.
    """

    manifest: dict[str, Any]
    arrays: dict[str, NDArray[Any]]


def save_model(
    path: PathArg, kind: str, manifest: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    """Write a model file, whole or not at all. Equal models give equal bytes.

    The file appears at once, since checkpoints must, and since a run deletes its checkpoint next.
    """
    if name := _non_finite_array(arrays) or _non_finite_entry(manifest):
        cause = f"{path} was not written: training diverged, and '{name}' is NaN or infinite."
        raise UsageError(cause, "Lower the learning rate, or scale down very large input values.")
    header = {"format_version": FORMAT_VERSION, "kind": kind, "versions": _library_versions()}
    packed = safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in arrays.items()})
    text = json.dumps({**manifest, **header}, ensure_ascii=False).encode()
    too_tight = len(text) > _FREELY_PACKED and len(text) > _most_unpacked(len(zlib.compress(text)))
    method = zipfile.ZIP_STORED if too_tight else zipfile.ZIP_DEFLATED
    with atomic_path(path, at_once=True) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), text, method)
        archive.writestr(zipfile.ZipInfo(_ARRAYS), packed)


def read_manifest(path: PathArg) -> dict[str, Any]:
    """Read a model's manifest without its arrays."""
    with reading_model(path):
        text = _member(path, _MANIFEST, limits.MANIFEST_BYTES)
        non_finite: list[str] = []

        def read_constant(spelling: str) -> float:
            non_finite.append(spelling)
            return float(spelling)

        manifest: dict[str, Any] = json.loads(text, parse_constant=read_constant)
        if manifest["format_version"] > FORMAT_VERSION:
            cause = (
                f"the model has format version {manifest['format_version']}, "
                f"but this structkit reads up to {FORMAT_VERSION}."
            )
            raise InputError(path, None, cause, "Upgrade structkit.")
        manifest["kind"] = str(manifest["kind"])
        if non_finite and (name := _non_finite_entry(manifest)):
            raise _unusable(path, name)
    return manifest


def load_model(path: PathArg, kind: str) -> Archive:
    """Read a model file, which must be of the given kind."""
    manifest = read_manifest(path)
    if manifest["kind"] != kind:
        cause = f"this model's kind is '{manifest['kind']}', but '{kind}' is needed here."
        raise InputError(path, None, cause, "Name another model; `structkit info` describes one.")
    with reading_model(path):
        arrays = safetensors.numpy.load(_member(path, _ARRAYS, limits.MODEL_BYTES))
    if name := _non_finite_array(arrays):
        raise _unusable(path, name)
    return Archive(manifest, arrays)


def _library_versions() -> dict[str, str]:
    versions = {"structkit": __version__, "numpy": np.__version__}
    if torch := sys.modules.get("torch"):
        versions["torch"] = str(torch.__version__)
    return versions


def _non_finite_array(arrays: Mapping[str, NDArray[Any]]) -> str | None:
    """Return the name of the first array that holds NaN or infinity."""
    for name, values in arrays.items():
        array = np.asarray(values)
        if array.dtype == np.float16:
            # numpy is slow on half precision. Only NaN and infinity set every exponent bit.
            positive, negative = (array.view(kind).max(initial=0) for kind in (np.int16, np.uint16))
            if positive >= 0x7C00 or negative >= 0xFC00:
                return name
        elif array.dtype.kind == "f" and not np.isfinite(array).all():
            return name
    return None


def _non_finite_entry(manifest: Mapping[str, Any]) -> str | None:
    """Return the first key under which a manifest has a learnt number that is not finite."""
    for key, value in manifest.items():
        try:
            json.dumps(value, allow_nan=key in _RECORDS)
        except ValueError:
            return key
    return None


def _unusable(path: PathArg, name: str) -> InputError:
    cause = f"the model's '{name}' is NaN or infinite: its training diverged, or it is damaged."
    return InputError(path, None, cause, "Train it again, with a lower learning rate.")


@contextmanager
def reading_model(path: PathArg) -> Iterator[None]:
    """Report a failure to rebuild a model from its file as damage to that file."""
    if is_standard_stream(path):
        raise UsageError("a model cannot come from stdin.", "Name its file.")
    require_file(path)
    try:
        yield
    except (StructkitError, PermissionError):
        raise
    except (zipfile.BadZipFile, EOFError, zlib.error):
        cause = "this is not a whole structkit model: it is cut short, or another kind of file."
        raise InputError(path, None, cause, _RESTORE) from None
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        RuntimeError,
        OSError,  # a damaged offset makes zipfile seek before the start
        safetensors.SafetensorError,
    ) as error:
        detail = f"{type(error).__name__}: {error}".splitlines()[0][:200]
        raise InputError(path, None, f"the model is damaged ({detail}).", _RESTORE) from None


def _member(path: PathArg, name: str, limit: int) -> bytes:
    with zipfile.ZipFile(path) as archive:
        entry = archive.getinfo(name)
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile  # zipfile unpacks the other methods without any bound
        if (size := entry.file_size) > limit:
            cause = f"{name} unpacks to {size:,} bytes, past the limit of {limit:,}."
            raise InputError(path, None, cause, "Use a smaller model.")
        if size > _most_unpacked(Path(path).stat().st_size):
            cause = f"{name} unpacks to more than {limits.MODEL_PACKING} times the file's size."
            raise InputError(path, None, cause, "Use the model file as structkit wrote it.")
        with archive.open(name) as member:
            return member.read(size)


def _most_unpacked(packed: int) -> int:
    return max(_FREELY_PACKED, limits.MODEL_PACKING * packed)
