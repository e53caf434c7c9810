"""Damage files at random and read them: each must give a result or one of the package's errors.

The tests run a few rounds. For more: python -m tests.data.fuzzing SEED ROUNDS
"""

import collections
import contextlib
import io
import json
import random
import sys
import tempfile
import warnings
import zipfile
from fractions import Fraction
from pathlib import Path
from unittest import mock

import numpy as np

import mhtl_cvx as mc
from mhtl_cvx.certificate import checker
from mhtl_cvx.data import limits, load_dataset, read_matrix
from mhtl_cvx.report.summary import describe_verified, proven_facts
from tests.data import samples

SUFFIXES = {".arff": "arff", ".dat": "arff", ".mat": "mat", ".svm": "libsvm", ".xlsx": "xlsx", ".npy": "np"}
SUFFIXES[".parquet"] = "parquet"
GROUPS = ("mat 7.3", "mat ", "np", "xlsx", "arff", "libsvm", "parquet", "feather", "safetensors")
PIECES = [
    *(bytes([byte]) for byte in b",;\t \n\r\"'#%.-+e0123456789:{}[]?|\\\0\xff\x80"),
    *(
        word.encode()
        for word in ("1e999", "nan", "inf", "True", "label", "y", "²", "٣", "İ", "\ufeff", "9" * 5000)
    ),
    *(b"\xff\xff\xff\x7f", b"\xff\xff\xff\xff", b"\0\0\0\0", b"\x0e\0\0\0", b"@data\n", b"sep=;\n"),
]
OPTIONS = [
    *({}, {}, {}, {"drop_missing": True}, {"label": "first"}, {"drop": ["last"]}, {"header": True}),
    *({"header": False}, {"decimal": "comma"}, {"delimiter": "tab"}, {"standardize": True, "pca": 1}),
    *({"one_hot": "all"}, {"one_hot": [1], "standardize": True}, {"comments": False}, {"subsample": 4}),
    *({"subsample": 4, "drop_missing": True}, {"subsample": 5, "one_hot": "all"}),
    *(
        {"missing": ["0", "setosa"], "drop_missing": True},
        {"label_file": None},
        {"id_column": 1},
        {"transpose": True},
    ),
]
LABEL_FILES = [b"y\n1\n1\n2\n2\n3\n3\n", b"a,a,b,b,c,c", b"class 1\n" * 3 + b"class 2\n" * 3]
KEYED = samples.FRAME.assign(key=["a", "b", "#c", "7", "007", "f"]).to_csv(index=False).encode()
COMPANIONS = [
    ("label_file", "key", b"key,label\nf,1\n007,1\n7,2\n#c,2\nb,3\na,3\n"),
    ("label_file", "key", b"a,1,0\nb,1,0\n#c,0,1\n7,0,1\n007,0,1\nf,1,0\n"),
    ("label_file", None, b"1 0 0\n1 0 0\n0 1 0\n0 1 0\n0 0 1\n0 0 1\n"),
    ("pairs", "key", b"i,j,similar\na,007,1\n#c,7,0\n"),
    ("pairs", "key", samples.parquet(i=["a", "7"], j=["b", "f"], weight=[0.5, 2])),
    ("pairs", None, b'"i" "j"\n"1" 1 6\n"2" 2 3\n'),
    ("pairs", None, samples.npy([[0, 1, -1, 2], [2, 3, 1, 1]])),
    ("triplets", "key", b"a;b;f\n7;007;a\n"),
    ("triplets", None, samples.npz(triplets=[[0, 1, 2], [3, 4, 5]], weight=[1, 2])),
]
"""Files that go with KEYED: the option that takes each, the `id_column`, and its content."""
VALUES = [
    *(None, True, 0, 1, -1, 2, 0.5, -0.0, 5e-324, 1e308, -1e308, 1e-200, 1e200, 10**30, 10**400, "", "norm"),
    *(
        "1/2",
        "1/3",
        "1/0",
        "-1/4",
        f"1/{2**4000}",
        f"{10**3000}/1",
        "\ud800",
        [],
        [[]],
        {},
        [0, 1, 0.5],
        [[1.0]],
    ),
]
CERTIFICATE = {
    "format": "mhtl-certificate",
    "version": 1,
    "problem": {
        "X": [[0.0, 1.0], [2.0, 0.5], [1.0, 3.0]],
        "y": [0, 0, 1],
        "source": [[1.0, 0.0], [0.0, 1.0]],
        "lam": 1.0,
        "margins": [1.0, 2.0],
        "penalty": "squared",
    },
    "witness": {"L": [[0.5, 0.0], [0.0, "7/8"]], "R": [[0.0, 0.125]], "alpha": [[0, 1, 0.75]]},
    "claim": {"lower": 0.25, "upper": 1.0},
    "classes": ["a", "b"],
    "origin": {"beta": 1.0, "base_source": [[1.0, 0.0], [0.0, 1.0]], "rules": {"lam": "given"}},
}


def damage(content, rng):
    if content.startswith(b"PK") and rng.random() < 0.8:  # Or the checksum would catch everything.
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        name = rng.choice([name for name in parts if "sheet" in name] or list(parts))
        return samples.zipped(**{**parts, name: damage(parts[name], rng)})
    data = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 4, 12])):
        at, piece = rng.randrange(len(data) + 1), rng.choice(PIECES)
        match rng.randrange(7):
            case 0:
                data[at:at] = piece
            case 1 | 2:
                data[at : at + len(piece)] = piece
            case 3 | 4:
                data[at : at + 1] = bytes([rng.randrange(rng.choice([20, 256]))])
            case 5:
                del data[at : at + rng.choice([1, 3, 20, 10**6])]
            case 6:
                data[at:at] = data[rng.randrange(len(data) + 1) :][:30]
    return bytes(data)


def seeds():
    """Groups of files to damage. MAT 7.3 is apart, because each read starts a process."""
    files = {**samples.TABLES, **{f"{kind}, a matrix": content for kind, content in samples.MATRICES.items()}}
    groups = collections.defaultdict(list)
    for kind, content in files.items():
        group = next((group for group in GROUPS if kind.startswith(group)), "text")
        groups[group.strip()].append(samples.as_bytes(content))
    for path in sorted(
        path for name in ("inputs", "reported") for path in Path(__file__).with_name(name).iterdir()
    ):
        groups[SUFFIXES.get(path.suffix, "text")].append(path.read_bytes())
    groups["mat"] += [
        samples.mat(compressed=False, X=samples.scipy.sparse.csc_array(samples.X), y=samples.LABELS),
        samples.mat(compressed=False, set={"X": samples.X, "y": samples.LABELS.astype(object)}),
    ] * 4
    return groups


def in_small_pieces():
    """Within this, a file of six rows is long."""
    return mock.patch.multiple(limits, is_long=lambda *size: True, PIECE_ROWS=4)


def read_damaged(path, contents, rng):
    """Whether a damaged file was read as data. Raises on any error but `InputError`."""
    path.write_bytes(damage(rng.choice(contents), rng))
    options = rng.choice(OPTIONS)
    if "label_file" in options:
        options = {"label_file": path.with_name("labels")}
        options["label_file"].write_bytes(damage(rng.choice([rng.choice(contents), *LABEL_FILES]), rng))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", mc.MhtlWarning)
        with contextlib.suppress(mc.InputError):
            M = read_matrix(path, square=rng.random() < 0.5)
            assert M.ndim == 2 and np.isfinite(M).all()
        try:
            with in_small_pieces() if "subsample" in options else contextlib.nullcontext():
                dataset = load_dataset(path, **options)
        except mc.InputError:
            return False
    assert dataset.X.shape[0] == len(dataset.y) > 0 and np.isfinite(dataset.X).all()
    json.dumps(dataset.notes(), allow_nan=False)
    return True


def read_damaged_companion(path, rng):
    """Whether a damaged file of labels, pairs or triplets was read. Raises on any error but `InputError`."""
    option, id_column, content = rng.choice(COMPANIONS)
    data = path.with_name("data")
    data.write_bytes(KEYED)
    path.write_bytes(damage(content, rng))
    options = {option: path, "id_column": id_column, "drop": ["key", "species"]}
    if option != "label_file":
        options |= {"label": "species", "drop": ["key"], "pairs_columns": rng.choice([None, None, "1,2,3"])}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", mc.MhtlWarning)
        try:
            dataset = load_dataset(data, **options)
        except mc.InputError:
            return False
    assert dataset.X.tolist() == samples.X.tolist() and len(dataset.y) == len(samples.X)
    if option != "label_file":
        rows = dataset.pairs.pairs if option == "pairs" else dataset.triplets.rows
        assert 0 <= rows.min() <= rows.max() < len(samples.X)
    return True


def edit(value, rng):
    if not value or not isinstance(value, dict | list) or rng.random() < 0.05:
        return rng.choice(VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value = value.copy()
    if rng.random() < 0.05:
        del value[key]
    else:
        value[key] = edit(value[key], rng)
    return value


def check_damaged_certificate(path, rng):
    """Whether a damaged certificate is valid. The checker and `load` must agree."""
    document = CERTIFICATE
    if rng.random() < 0.3:  # A claim that any witness proves lets extreme values through.
        document = {**document, "claim": {"lower": 0, "upper": f"{10**3900}/1"}}
    for _ in range(edits := rng.randrange(4)):
        document = edit(document, rng)
    content = json.dumps(document).encode()
    path.write_bytes(content if edits else damage(content, rng))
    with contextlib.redirect_stdout(io.StringIO()):
        status = checker.main([str(path)])
    with warnings.catch_warnings(action="error"):
        try:
            solution = mc.load(path)
        except mc.CertificateError:
            assert status == 1
            return False
        describe_verified("", solution)
        facts = proven_facts(solution)
    assert status == 0
    assert Fraction(facts["lower_decimal"]) <= solution.exact_lower <= solution.exact_upper
    return True


if __name__ == "__main__":
    seed, rounds = map(int, sys.argv[1:3])
    target, generator = Path(tempfile.mkdtemp()) / "damaged", random.Random(seed)
    print(f"A file that fails stays at {target}")
    for name, group in seeds().items():
        count = rounds // 100 if name == "mat 7.3" else rounds
        print(name, sum(read_damaged(target, group, generator) for _ in range(count)), "read of", count)
    print("companions", sum(read_damaged_companion(target, generator) for _ in range(rounds)), "read")
    print("certificates", sum(check_damaged_certificate(target, generator) for _ in range(rounds)), "valid")
