import numpy as np

from historybias.common.tidy import merged_names, records, stack


def test_blocks_are_broadcast_and_stacked():
    grid = {"who": np.array([["a"], ["b"]]), "lag": [1, 2], "value": np.eye(2)}
    table = stack([grid, {"lag": 3, "who": "c", "value": 0.5}])
    assert table.to_dict("list") == {"who": [*"aabbc"], "lag": [1, 2, 1, 2, 3], "value": [1, 0, 0, 1, 0.5]}
    assert stack([]).empty


def test_a_new_name_goes_before_the_one_that_follows_it():
    assert merged_names(["acz", "abcz", "axyz"]) == [*"abcxyz"]


def test_records_keep_the_type_of_each_column():
    table = stack([{"lag": [1, 2], "value": 0.5, "clear": [True, False], "who": "a"}])
    for part in (table, table[["lag", "value"]], table[:0]):
        assert repr(records(part)) == repr(part.to_dict("records"))
