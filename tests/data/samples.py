"""One small table and one matrix, and the ways that people save them."""

import bz2
import gzip
import io
import lzma
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import scipy.io
import scipy.sparse
from safetensors.numpy import save as save_tensors

NAMES = ["length", "width", "mass"]
X = np.array(
    [
        [5.1, 3.5, 1200.5],
        [4.9, -3.25, 980.0],
        [6.3, 2.875, 15300.25],
        [5.8, 0.0, 2100.0],
        [7.1, 3.0, 1065.0],
        [6.5, 0.125, 875.75],
    ]
)
CODES = np.array([0, 0, 1, 1, 2, 2])
LABELS = np.array(["setosa", "rosé", "virginica"])[CODES]
M = np.array([[2000.5, -0.25, 0.0], [-0.25, 1.125, 3.0], [0.0, 3.0, 1200.0]])

FRAME = pd.DataFrame(X, columns=NAMES).assign(species=LABELS)
CODED = FRAME.assign(species=CODES)
NAMED_M = pd.DataFrame(M, index=NAMES, columns=NAMES)


def plain(value):
    return f"{value:.10g}"


def german(value):
    return f"{value:,.10g}".translate(str.maketrans(",.", ".,"))


def rows(*, number=plain, header=True, labels=LABELS):
    body = [[*map(number, row), str(label)] for row, label in zip(X, labels, strict=True)]
    return [[*NAMES, "species"]] * header + body


def matrix_rows(*, number=plain, names=False):
    body = [[name] * names + [*map(number, row)] for name, row in zip(NAMES, M, strict=True)]
    return [["", *NAMES]] * names + body


def text(cells, separator=","):
    return "".join(separator.join(row) + "\n" for row in cells)


def in_quotes(cells):
    return [[f'"{cell}"' for cell in row] for row in cells]


def saved(write, *args, **options):
    stream = io.BytesIO()
    write(stream, *args, **options)
    return stream.getvalue()


def npy(array):
    return saved(np.save, array)


def npz(**arrays):
    return saved(np.savez_compressed, **arrays)


def parquet(**columns):
    return saved(lambda stream: pa.parquet.write_table(pa.table(columns), stream))


def feather(**columns):
    return saved(lambda stream: pa.feather.write_feather(pa.table(columns), stream))


def safetensors(**arrays):
    return save_tensors(arrays)


def mat(compressed=True, version="5", **variables):
    return saved(scipy.io.savemat, variables, do_compression=compressed, format=version)


def mat73(**variables):
    """A file laid out as MATLAB's `save -v7.3` does it: transposed, with cells by reference."""
    stream = io.BytesIO()
    with h5py.File(stream, "w", userblock_size=512) as file:
        for name, value in variables.items():
            _put(file, file, name, value)
    return b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + stream.getvalue()[128:]


def _put(file, group, name, value):
    if isinstance(value, dict):
        item, kind = group.create_group(name), "struct"
        for key, field in value.items():
            _put(file, item, key, field)
    elif scipy.sparse.issparse(value):
        item, kind = group.create_group(name), "double"
        item["data"], item["ir"], item["jc"] = value.data, value.indices, value.indptr
        item.attrs["MATLAB_sparse"] = value.shape[0]
    elif isinstance(value, str):
        item, kind = group.create_dataset(name, data=np.array([[ord(c)] for c in value], "u2")), "char"
    elif isinstance(value, list):
        cells = [_put(file, file.require_group("#refs#"), f"{name}{k}", v).ref for k, v in enumerate(value)]
        item, kind = group.create_dataset(name, data=[cells], dtype=h5py.ref_dtype), "cell"
    else:
        item, kind = group.create_dataset(name, data=np.atleast_2d(value.T), compression="gzip"), "double"
    item.attrs["MATLAB_class"] = np.bytes_(kind)
    return item


def xlsx(*sheets, corner=(1, 1)):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for cells in sheets:
        sheet = book.create_sheet()
        for i, row in enumerate(cells):
            for j, value in enumerate(row):
                sheet.cell(corner[0] + i, corner[1] + j, value)
    return saved(book.save)


def zipped(**members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def sparse_lines(array, *, first=0, between=" ", join=":"):
    return [between.join(f"{k + first}{join}{plain(v)}" for k, v in enumerate(row) if v) for row in array]


def text_styles(cells):
    """The ways to save rows of cells as text, for a table and a matrix alike."""
    usual = cells()
    csv, width = text(usual), len(usual[0])
    return {
        "comma": csv,
        "semicolon": text(usual, ";"),
        "tab": text(usual, "\t"),
        "pipe": text(usual, "|"),
        "spaces round values": text(usual, " , "),
        "two tabs": text(usual, "\t\t"),
        "crlf": csv.replace("\n", "\r\n"),
        "cr": csv.replace("\n", "\r"),
        "cr cr lf": csv.replace("\n", "\r\r\n"),
        "no last newline": csv.rstrip(),
        "dos end of file": csv + "\x1a",
        "bom": csv.encode("utf-8-sig"),
        "utf-16": text(usual, "\t").encode("utf-16"),
        "utf-16 without a bom": csv.encode("utf-16-be"),
        "utf-32": csv.encode("utf-32"),
        "windows-1252": csv.encode("cp1252"),
        "quotes": text(in_quotes(usual)),
        "quotes and spaces": text(in_quotes(usual), " , "),
        "quotes between spaces": text(in_quotes(usual), " "),
        "single quotes": text(in_quotes(usual)).replace('"', "'"),
        "title": "Measurements of 2015\n\n" + csv,
        "padded title": "Measurements" + "," * (width - 1) + "\n" + "," * (width - 1) + "\n" + csv,
        "comments": '# made by "hand, 3, 4\n% more\n' + csv + "# 1,2,3,4\n",
        "empty rows": "\n" + csv.replace("\n", "\n \n") + ",,,\n" * 3,
        "trailing empty columns": csv.replace("\n", ",,\n"),
        "one trailing separator": csv.replace("\n", ",\n", 1),
        "excel's hint": "sep=;\n" + text(usual, ";"),
        "code fence": f"```csv\n{csv}```\n",
        "exponents": text(cells(number="{:.17E}".format)),
        "fortran exponents": text(cells(number=lambda v: f"{v:.17E}".replace("E", "D"))),
        "plus signs": text(cells(number="{:+}".format)),
        "typographic minus": csv.replace("-", "−"),
        "decimal commas": text(cells(number=lambda v: plain(v).replace(".", ",")), ";"),
        "decimal commas and tabs": text(cells(number=lambda v: plain(v).replace(".", ",")), "\t"),
        "decimal commas in quotes": text(in_quotes(cells(number=german))),
        "thousands points": text(cells(number=german), ";"),
        "thousands commas": text(in_quotes(cells(number="{:,.10g}".format))),
        "thousands commas and tabs": text(cells(number="{:,.10g}".format), "\t"),
        "thousands spaces": text(cells(number=lambda v: german(v).replace(".", " ")), ";"),
        "thousands narrow spaces": text(cells(number=lambda v: german(v).replace(".", "\u202f")), "\t"),
        "thousands apostrophes": text(cells(number=lambda v: f"{v:,.10g}".replace(",", "'")), ";"),
        "per cent": text(cells(number=lambda v: plain(100 * v) + "%")),
        "currency": text(cells(number=lambda v: german(v) + " €"), ";"),
        "space": text(usual, " "),
        "aligned": text([[cell.rjust(12) for cell in row] for row in usual], ""),
        "decimal commas and spaces": text(cells(number=lambda v: plain(v).replace(".", ",")), "  "),
        "tabs and spaces mixed": "".join(text([row], "\t " if k % 2 else " ") for k, row in enumerate(usual)),
        "gzip": gzip.compress(csv.encode()),
        "bzip2": bz2.compress(csv.encode()),
        "xz": lzma.compress(csv.encode()),
        "zip": zipped(table=csv),
    }


def _prefixed(prefix, styles):
    return {f"{prefix}: {name}": content for name, content in styles.items()}


CSV = text(rows())
BARE = text(rows(header=False))
SHEET = [list(FRAME.columns), *FRAME.to_numpy().tolist()]
ARFF_HEAD = "@relation plants\n" + "".join(f"@attribute {name} numeric\n" for name in NAMES)
ARFF = ARFF_HEAD + "@attribute species {setosa, 'rosé', virginica}\n@data\n"
RAGGED_TABS = "".join(("\t" * (1 + k % 2)).join(row) + "\n" for k, row in enumerate(rows()))
WITH_CODES = np.column_stack([X, CODES])

FORMATS = {
    "csv": CSV,
    "xlsx": xlsx(SHEET),
    "npy": npy(WITH_CODES),
    "npz": npz(X=X, y=LABELS),
    "parquet": FRAME.to_parquet(),
    "feather": saved(FRAME.to_feather),
    "safetensors": safetensors(embeddings=X, labels=CODES),
    "mat 5": mat(fts=X, labels=CODES[:, None] + 1),
    "mat 7.3": mat73(X=X, y=LABELS.tolist()),
    "arff": ARFF + BARE,
    "libsvm": "".join(f"{c} {line}\n" for c, line in zip(CODES, sparse_lines(X, first=1), strict=True)),
}

TABLES = {
    **FORMATS,
    **_prefixed("header", text_styles(rows)),
    **_prefixed("bare", text_styles(lambda **style: rows(header=False, **style))),
    **_prefixed("bare codes", text_styles(lambda **style: rows(header=False, labels=CODES, **style))),
    "label first": text([row[-1:] + row[:-1] for row in rows(header=False)]),
    "label in the middle": CODED.rename(columns={"species": "Class"})
    .iloc[:, [0, 3, 1, 2]]
    .to_csv(index=False),
    "labels with commas and spaces": text(rows(labels=[f'"kind {c}, rare"' for c in CODES])),
    "labels that end in a number, and tabs": text(
        rows(header=False, labels=[f"class {c}" for c in CODES]), "\t"
    ),
    "labels that begin with #": text([r[-1:] + r[:-1] for r in rows(labels=[f"#ff000{c}" for c in CODES])]),
    "labels none, + and -": text(rows(labels=np.array(["none", "+", "-"])[CODES])),
    "labels 0.2, 0.7 and 0.9": text(rows(labels=np.array([0.2, 0.7, 0.9])[CODES])),
    "labels past 2^53": text(rows(labels=2**60 + CODES)),
    "accent composed in one row only": CSV.replace("é", "e\u0301", 1),
    "export details": "Exported by,Lab 4\nRows,6\nDate,2015-07-06\n\n" + CSV,
    "padded export details": "Rows,6,,\nScale,1.5,,\n" + CSV,
    "group names above the header": "size,,weight,\n" + CSV,
    "line break in a name": CSV.replace("length", '"sepal\nlength"'),
    "ragged tabs": RAGGED_TABS,
    "tabs doubled in the header only": CSV.replace(",", "\t").replace("\t", "\t\t", 1),
    "tabs doubled in the data only": text(rows()[:1], "\t") + text(rows(header=False), "\t\t"),
    "aligned, with spaces in names": text(
        [[c.replace("h", "h cm").ljust(12) for c in r] for r in rows()], ""
    ),
    "aligned, with spaces in labels": text(rows(labels=np.array(["a b", "c", "d"])[CODES]), "   "),
    "markdown": text([["", *row, ""] for row in [rows()[0], ["---"] * 4, *rows(header=False)]], " | "),
    "pandas index": FRAME.to_csv(),
    "pandas index, shuffled": FRAME.set_axis([40, 3, 17, 8, 0, 21]).to_csv(),
    "pandas index, read back": FRAME.rename_axis("Unnamed: 0").to_csv(),
    "pandas without names": pd.DataFrame(WITH_CODES).to_csv(),
    "pandas numbered features": pd.DataFrame(X).assign(target=CODES).to_csv(index=False),
    "pandas printed": FRAME.to_string(),
    "pandas printed without names": pd.DataFrame(WITH_CODES).to_string(),
    "wavelengths as names": CSV.replace("length,width,mass,species", "400,410.5,420,class"),
    "R write.csv": text([[f'"{k or ""}"', *row] for k, row in enumerate(rows())]),
    "R write.csv, named rows": text([[f"plant {k}" * bool(k), *row] for k, row in enumerate(rows())]),
    "R write.table": text([[f'"{k}"'] * bool(k) + row for k, row in enumerate(rows())], " "),
    "R write.table, tabs": text([[str(k)] * bool(k) + row for k, row in enumerate(rows())], "\t"),
    "savetxt": saved(np.savetxt, WITH_CODES),
    "savetxt header": saved(np.savetxt, WITH_CODES[:, [3, 0, 1, 2]], header="label a b c"),
    "savetxt header, commas": saved(np.savetxt, WITH_CODES[:, [3, 0, 1, 2]], header="y,a,b,c", delimiter=","),
    "xlsx by pandas": saved(FRAME.to_excel),
    "xlsx away from the corner": xlsx([["Plants"], [], *SHEET], corner=(2, 3)),
    "xlsx after a cover sheet": xlsx([["Read me"], ["Version", 2]], SHEET, []),
    "xlsx numbers as text": xlsx(rows(number=german)),
    "xlsx without a header": xlsx(SHEET[1:]),
    "npy, columns first": npy(np.asfortranarray(WITH_CODES.astype(">f8"))),
    "npy of strings": npy(np.column_stack([X, LABELS])),
    "npy of records": npy(np.rec.fromarrays([LABELS, *X.T], names=["class", *NAMES])),
    "npz by shape": npz(arr_0=CODES, arr_1=X, seed=7),
    "npz of one table": npz(table=WITH_CODES),
    "npz as scikit-learn names it": npz(data=X, target=CODES, feature_names=NAMES, classes=[0, 1, 2]),
    "npz one-hot": npz(X=X, Y=np.eye(3)[CODES]),
    "npz bytes": npz(X=X, y=np.array([b"a", b"b", b"c"])[CODES]),
    "npz labels past 2^53": npz(X=X, y=2**60 + CODES),
    "npz with an unused pickle": npz(X=X, y=CODES, about=np.array({"by": "lab"})),
    "parquet with an index": FRAME.set_axis([40, 3, 17, 8, 0, 21]).to_parquet(row_group_size=4),
    "parquet of lists": parquet(vector=X.tolist(), kind=pd.Categorical(LABELS)),
    "feather of lists": saved(
        pd.DataFrame({"y": CODES, "v": list(X)}).to_feather, compression="uncompressed"
    ),
    "lists in cells": pd.DataFrame({"vector": X.tolist(), "label": LABELS}).to_csv(),
    "mat 4": mat(version="4", X=X, y=CODES.astype(float)),
    "mat uncompressed": mat(compressed=False, fea=X, gnd=CODES.astype(np.uint8)),
    "mat cellstr": mat(meas=X, species=LABELS.astype(object)[:, None]),
    "mat char matrix": mat(X=X, y=LABELS),
    "mat sparse": mat(X=scipy.sparse.csc_array(X), y=CODES),
    "mat struct": mat(data={"X": X, "y": CODES}),
    "mat 7.3 numbers": mat73(fts=X, labels=CODES, note="plants"),
    "mat 7.3 sparse struct": mat73(set={"X": scipy.sparse.csc_array(X), "y": CODES}),
    "arff in capitals": "% Plants\n"
    + ARFF.upper()
    + text(rows(header=False), ", ").replace("\n", " % a,b\n"),
    "arff with spaces": ARFF + text(rows(header=False), " "),
    "arff strings": ARFF_HEAD
    + "@attribute 'the kind' string\n@data\n"
    + BARE.replace("rosé", r"'it\'s, 5%'"),
    "arff sparse": ARFF
    + "".join(
        f"{{{line}{f', 3 {label}' * (label != 'setosa')}}}\n"
        for line, label in zip(sparse_lines(X, between=", ", join=" "), LABELS, strict=True)
    ),
    "libsvm from 0": "# plants\n"
    + "".join(f"{c - 1:+} qid:1 {line} # ok\r\n" for c, line in zip(CODES, sparse_lines(X), strict=True)),
}

MATRICES = {
    **_prefixed("bare", text_styles(matrix_rows)),
    **_prefixed("named", text_styles(lambda **style: matrix_rows(names=True, **style))),
    "column names": NAMED_M.to_csv(index=False),
    "row names": NAMED_M.to_csv(header=False),
    "row names last": text([row[1:] + row[:1] for row in matrix_rows(names=True)]),
    "a name in the corner": NAMED_M.rename_axis("feature").to_csv(),
    "numbered": pd.DataFrame(M).to_csv(),
    "numbered columns": pd.DataFrame(M).to_csv(index=False),
    "numbered rows": pd.DataFrame(M).to_csv(header=False),
    "numbered from 1": pd.DataFrame(M, index=[1, 2, 3], columns=[1, 2, 3]).to_csv(),
    "wavelengths": pd.DataFrame(M, index=[400, 410, 420], columns=[400, 410, 420]).to_csv(),
    "printed": NAMED_M.to_string(),
    "printed numbered": pd.DataFrame(M).to_string(),
    "R write.csv": pd.DataFrame(M, index=[1, 2, 3], columns=["V1", "V2", "V3"]).to_csv(quoting=2),
    "R write.table": pd.DataFrame(M, index=[1, 2, 3], columns=NAMES).to_csv(sep=" ", index_label=False),
    "R printed": " [,1] [,2] [,3]\n" + text([[f"[{k + 1},]", *r] for k, r in enumerate(matrix_rows())], " "),
    "octave text": "# name: M\n# type: matrix\n# rows: 3\n# columns: 3\n" + text(matrix_rows(), " ") + "\n\n",
    "savetxt": saved(np.savetxt, M, header="the source metric"),
    "xlsx": xlsx(M.tolist()),
    "xlsx named": saved(NAMED_M.to_excel),
    "xlsx numbered": saved(pd.DataFrame(M).to_excel),
    "parquet": NAMED_M.to_parquet(),
    "parquet of lists": parquet(row=M.tolist()),
    "safetensors": safetensors(weight=M),
    "npy": npy(M),
    "npz": npz(anything=M, lam=0.5),
    "npz by name": npz(L=np.eye(3), M=M),
    "npz sparse": saved(scipy.sparse.save_npz, scipy.sparse.csr_array(M)),
    "mat": mat(A=M, X=X),
    "mat sparse": mat(M=scipy.sparse.csc_array(M)),
    "mat 7.3": mat73(M=M),
    "arff": ARFF_HEAD + "@data\n" + text(matrix_rows()),
    "libsvm": "".join(f"0 {line}\n" for line in sparse_lines(M, first=1)),
}


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content
