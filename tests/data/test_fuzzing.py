import random

import pytest

from tests.data import fuzzing

ROUNDS = {"text": 600, "mat": 200, "np": 200, "xlsx": 60, "arff": 150, "libsvm": 150}
ROUNDS |= {"parquet": 60, "feather": 60, "safetensors": 60}


@pytest.mark.parametrize("group", ROUNDS)
def test_a_damaged_file_gives_a_result_or_an_input_error(group, tmp_path):
    rng, contents = random.Random(0), fuzzing.seeds()[group]
    outcomes = {fuzzing.read_damaged(tmp_path / "damaged", contents, rng) for _ in range(ROUNDS[group])}
    assert outcomes == {True, False}


def test_a_damaged_file_beside_the_data_gives_a_result_or_an_input_error(tmp_path):
    rng = random.Random(0)
    assert {fuzzing.read_damaged_companion(tmp_path / "damaged", rng) for _ in range(150)} == {True, False}


def test_the_checker_and_load_agree_on_damaged_certificates(tmp_path):
    rng = random.Random(0)
    assert {fuzzing.check_damaged_certificate(tmp_path / "damaged", rng) for _ in range(400)} == {True, False}
