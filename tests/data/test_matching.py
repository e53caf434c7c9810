"""New files give the columns of an earlier one, or a clear error."""

from dataclasses import replace

import numpy as np
import pytest

from mhtl_cvx import InputError, MhtlWarning
from mhtl_cvx.data import Preprocessing, load_dataset
from tests.data.samples import npz

NAMED = "a,b,soil,kind\n1.5,2.5,clay,p\n3.5,4.5,sand,q\n5.5,6.5,clay,p\n7.5,8.5,sand,q\n"
LABEL_LAST = "1.5,2.5,0\n3.5,4.5,1\n5.5,6.5,0\n7.5,8.5,1\n"
WITH_ID = "71,1.5,2.5,0\n12,3.5,4.5,1\n43,5.5,6.5,0\n94,7.5,8.5,1\n"
SPARSE = "0 1:1.5 3:2\n1 2:1 3:4\n0 1:2.5\n1 2:3\n"
OPTIONS = {NAMED: {"one_hot": "soil", "label": "kind"}, WITH_ID: {"drop": 1}}


@pytest.fixture
def read(file):
    def like(earlier, content, features_only=True, **options):
        steps = load_dataset(file(earlier), **OPTIONS.get(earlier, {})).preprocessing
        return load_dataset(file(content), prepared_as=steps, features_only=features_only, **options)

    return like


@pytest.mark.parametrize(
    ("earlier", "content", "expected"),
    [
        (NAMED, "soil,b,a\nsand,2.5,1.5\n", [[1.5, 2.5, 0, 1]]),
        (NAMED, "id,kind,b,note,soil,a\n7,,2.5,fine,clay,1.5\n", [[1.5, 2.5, 1, 0]]),
        (NAMED, "1.5,2.5,sand\n", [[1.5, 2.5, 0, 1]]),
        (NAMED, "1.5,2.5,sand,new\n", [[1.5, 2.5, 0, 1]]),
        (LABEL_LAST, "1.5,2.5\n", [[1.5, 2.5]]),
        (LABEL_LAST, "1.5,2.5,1.0\n", [[1.5, 2.5]]),
        (LABEL_LAST, "u,class,v\n1.5,9,2.5\n", [[1.5, 2.5]]),
        (LABEL_LAST, "0,1.5,2.5\n1,3.5,4.5\n", [[1.5, 2.5], [3.5, 4.5]]),
        (LABEL_LAST, npz(X=np.array([1.5, 2.5])), [[1.5, 2.5]]),
        (LABEL_LAST, npz(X=np.array([[1.5, 2.5]]), y=np.array([7])), [[1.5, 2.5]]),
        (WITH_ID, "55,1.5,2.5,1\n", [[1.5, 2.5]]),
        (SPARSE, "1 1:1.5 2:2.5\n", [[1.5, 2.5, 0]]),
    ],
)
def test_the_features_are_found(earlier, content, expected, read):
    assert read(earlier, content).X.tolist() == expected


@pytest.mark.parametrize(
    ("earlier", "content", "message"),
    [
        (NAMED, "a,c,soil\n1.5,2.5,clay\n", "needs the column 'b', which this file lacks; it also has 'c'"),
        (NAMED, "a,b,soil\n1.5,2.5,clay\n1.5,2.5,peat\n", r"line 3, column 3 \('soil'\): 'peat' is none"),
        (NAMED, "a,b,b,soil\n1.5,2.5,3.5,clay\n", "'b' names columns 2, 3 here"),
        (NAMED, "a,b,soil\n1.5,,clay\n", r"line 2, column 2 \('b'\): the value is missing"),
        (LABEL_LAST, "71,1.5,2.5\n12,3.5,4.5\n", "Name the label with --label"),
        (LABEL_LAST, "1,1.5,0\n0,3.5,1\n", "Name the label with --label"),
        (LABEL_LAST, WITH_ID, "Name the label with --label"),
        (LABEL_LAST, "1.5,0\n3.5,1\n", "give --no-label"),
        (WITH_ID, "71,1.5,2.5\n12,3.5,4.5\n", "any other with --drop"),
        (WITH_ID, "71,1.5,0\n12,3.5,1\n", "any other with --drop"),
        (SPARSE, "1 0:1.5 2:2.5\n", "count from 0"),
    ],
)
def test_what_is_left_open_is_asked(earlier, content, message, read):
    with pytest.raises(InputError, match=message):
        read(earlier, content)


def test_the_options_settle_it(read):
    assert read(LABEL_LAST, "1.5,0\n3.5,1\n", no_label=True).X.tolist() == [[1.5, 0], [3.5, 1]]
    assert read(LABEL_LAST, "1,1.5,0\n0,3.5,1\n", label=1).X.tolist() == [[1.5, 0], [3.5, 1]]
    assert read(LABEL_LAST, WITH_ID, drop=1, label="last").X[0].tolist() == [1.5, 2.5]


def test_another_column_cannot_be_dropped_in_place_of_the_earlier_one(read):
    with pytest.raises(InputError, match="features include column 2"):
        read(WITH_ID, WITH_ID, drop=2)


def test_notes_without_a_layout_still_find_the_features(file):
    data = load_dataset(path := file(WITH_ID), drop=1)
    del (notes := data.notes())["preprocessing"]["layout"]
    steps = Preprocessing.from_notes(notes)
    steps = replace(steps, layout=steps.layout._replace(classes=(0, 1)))
    assert np.array_equal(load_dataset(path, prepared_as=steps, features_only=True).X, data.X)


def test_the_label_is_found_among_the_other_columns(read):
    data = read(NAMED, "class,kind,soil,b,a\nx,q,sand,2.5,1.5\n", features_only=False)
    assert (data.y.tolist(), data.dropped_columns) == (["q"], ("column 1 ('class')",))
    assert read(WITH_ID, WITH_ID, features_only=False).y.tolist() == [0, 1, 0, 1]
    for earlier, content in [(NAMED, "a,b,soil\n1.5,2.5,clay\n"), (LABEL_LAST, "1.5,0\n3.5,1\n")]:
        with pytest.raises(InputError, match="--label-file"):
            read(earlier, content, features_only=False)


def test_a_name_that_is_nearly_the_same_is_taken_with_a_warning(read):
    with pytest.warns(MhtlWarning, match="is taken for the metric's 'b'"):
        assert read(NAMED, "B.,a,soil\n2.5,1.5,clay\n").X.tolist() == [[1.5, 2.5, 1, 0]]


def test_a_column_that_is_constant_in_the_target_gets_a_warning(file):
    steps = replace(load_dataset(file(LABEL_LAST)).preprocessing, mean=np.zeros(2), scale=np.array([7.0, 9]))
    with pytest.warns(MhtlWarning, match="not scaled: 'column 2'"):
        own = load_dataset(file("1.5,2.5,0\n5.5,2.5,1\n"), prepared_as=steps, standardize=True).preprocessing
    assert (own.mean.tolist(), own.scale.tolist()) == ([3.5, 2.5], [2, 1])
