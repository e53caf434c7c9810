"""The folder of a sweep: `sweep.json` says what was asked, and `batches/` holds one file a finished chunk."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import warnings
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock, Timeout

from mhtl_cvx.errors import InputError, MhtlWarning
from mhtl_cvx.files import TEMPORARY_SUFFIX, PathLike, write_atomically
from mhtl_cvx.problem import Problem
from mhtl_cvx.stability.measuring.records import Batch
from mhtl_cvx.stability.plan import Setting

FORMAT = "mhtl-stability-sweep"
"""What a manifest calls itself."""

VERSIONS = (1, 2)
"""Version 1 is for the hinge. Version 2 names another loss, which a reader of version 1 would overlook."""

HINGE = {"loss": "hinge", "smoothing": None}
"""The loss of a manifest of version 1."""

MANIFEST = "sweep.json"
"""The file that says what was asked."""

BATCHES = "batches"
"""The folder of the finished chunks."""

WORST = "worst"
"""The folder of the certificates of the worst cases."""

LOCK = ".lock"
"""The system holds this file's lock for a run, and lets it go however the run ends."""

RULE_ROUNDING = 1e-12
"""The rules for λ, the margins and the source round differently from one BLAS to the next."""

ROUNDED = ("source", "margins", "lams")
"""The keys of a manifest that may differ by that much."""


def describe(
    pool: Problem, settings: tuple[Setting, ...], seed: int, options: dict[str, Any]
) -> dict[str, Any]:
    """All that the results depend on, as it is stored. The number of workers is not part of it."""
    classes: dict[int, int] = {}
    labels = [classes.setdefault(code, len(classes)) for code in pool.codes.tolist()]
    smoothing = pool.smoothing if pool.loss_function.takes_smoothing else None
    loss = {"loss": pool.loss_function.name, "smoothing": smoothing}
    manifest = {
        "format": FORMAT,
        **({"version": 1} if loss == HINGE else {"version": 2, **loss}),
        "data": {"shape": pool.X.shape, "X": fingerprint(pool.X), "y": _digest(labels)},
        "source": pool.source.tolist(),
        "margins": pool.margins,
        "lams": [setting.lam for setting in settings],
        **{
            key: [getattr(setting, key) for setting in settings]
            for key in ("n", "design", "draws", "sample", "replacements", "scan")
        },
        "seed": seed,
        **options,
    }
    return json.loads(json.dumps(manifest, default=float))


def fingerprint(X: np.ndarray) -> str:
    return hashlib.sha256((X + 0.0).astype("<f8").tobytes()).hexdigest()


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other runs out of this folder, or refuse at once if one is in it."""
    try:
        held = FileLock(path / LOCK, blocking=False).acquire()
    except Timeout:
        raise InputError(
            f"another run is using {path}. Wait until it ends, or choose another folder."
        ) from None
    except OSError as error:
        raise InputError(f"cannot write in {path}: {error.strerror}. Choose another.") from error
    with held:
        yield


class Folder:
    """A sweep's folder. Opening it only reads, so one that is refused is left as it was.

    The stored values of the keys `rounded` may differ from the wanted ones in their last digits. `begin`
    locks it against other runs, until the end of the `with` block.
    """

    def __init__(self, path: PathLike, manifest: dict[str, Any], rounded: tuple[str, ...] = ROUNDED) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"folder must be a path, not {path!r}.")
        if not os.fspath(path):
            raise InputError("the name of the sweep's folder is empty. Give a name.")
        self.path = Path(path)
        try:
            stored = self._stored()
        except OSError as error:
            raise InputError(f"cannot use the folder {path}: {error.strerror}. Choose another.") from error
        if stored is not None:
            self._compare(HINGE | stored, HINGE | manifest, rounded)
        self.manifest = stored or manifest
        """The stored one if there is one: its last digits are those that the saved batches are about."""
        self._identity = _digest(self.manifest)
        self._held = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def begin(self) -> None:
        """Take the lock, create what is missing, and clear away the half-written files of a killed run."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._held.enter_context(locked(self.path))
            stored = self._stored()  # Another run may have come and gone since the folder was opened.
            if stored is None:
                write_atomically(self.path / MANIFEST, json.dumps(self.manifest) + "\n")
            else:
                self._compare(HINGE | stored, HINGE | self.manifest, ())
            for name in (BATCHES, WORST):
                (self.path / name).mkdir(exist_ok=True)
            for name in (".", BATCHES, WORST):
                for leftover in (self.path / name).glob(f".*{TEMPORARY_SUFFIX}"):
                    leftover.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"cannot write in {self.path}: {error.strerror}. Choose another.") from error

    def read(self, name: str) -> Batch | None:
        """The saved outcome of the chunk called `name`; None if it has to be run."""
        path = self._file(name)
        if not path.exists():
            return None
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
            stored = json.loads(path.read_bytes())
            if stored["sha256"] == self._seal(name, stored["batch"]):
                return Batch.from_dict(stored["batch"])
        warnings.warn(f"{path} is damaged or from another sweep; it is computed again.", MhtlWarning, 2)
        return None

    def write(self, name: str, batch: Batch) -> None:
        """Save the outcome of the chunk called `name`."""
        content = asdict(batch)
        stored = {"sha256": self._seal(name, content), "batch": content}
        write_atomically(self._file(name), json.dumps(stored, separators=(",", ":")) + "\n")

    def _file(self, name: str) -> Path:
        return self.path / BATCHES / f"{name}.json"

    def _seal(self, name: str, content: Any) -> str:
        return _digest([self._identity, name, content])

    def _stored(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        names = [entry.name for entry in self.path.iterdir()]
        if MANIFEST not in names:
            # Hidden files are a file manager's, or the manifest of a run killed while writing it.
            if any(not name.startswith(".") for name in names):
                raise InputError(
                    f"{self.path} holds other files, and no sweep. Choose a new or empty folder."
                )
            return None
        try:
            stored = json.loads((self.path / MANIFEST).read_bytes())
        except (ValueError, RecursionError):
            stored = None
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise InputError(f"{self.path / MANIFEST} is damaged, or not a sweep's. Choose another folder.")
        if stored.get("version") not in VERSIONS:
            raise InputError(
                f"{self.path} is a sweep of format version {stored.get('version')!r}, and this release reads "
                f"up to {VERSIONS[-1]}. Use the release that wrote it, or choose another folder."
            )
        return stored

    def _compare(self, stored: dict[str, Any], wanted: dict[str, Any], rounded: tuple[str, ...]) -> None:
        differing = [
            key
            for key, value in wanted.items()
            if key != "version"
            and stored.get(key) != value
            and not (key in rounded and _close(key, stored.get(key), value))
        ]
        if differing:
            raise InputError(
                f"{self.path} holds a sweep with other settings ({', '.join(differing)}). Repeat the command "
                "that began it, or choose another folder. Nothing in it was changed."
            )


def _close(key: str, stored: Any, wanted: Any) -> bool:
    try:
        old = np.array(stored, dtype=float)
        new = np.array(wanted)
    except (ValueError, TypeError, OverflowError):
        return False
    scale = np.abs(new)
    if key == "source":  # An entry rounds with its own row and column, whatever the other columns' units.
        root = np.sqrt(np.diag(scale))
        scale = np.maximum(scale, np.outer(root, root))
    return old.shape == new.shape and bool((np.abs(old - new) <= RULE_ROUNDING * scale).all())


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
