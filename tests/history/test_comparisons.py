import numpy as np
import pytest

import historybias as hb
from historybias.history.comparisons import Vocabulary

WORDS = Vocabulary(
    ["overall", "stimulus", "response"],
    {"cue": ["20", "50", "80"], "previous cue": ["20", "50", "80"], "side": ["-1", "1", "a - b", "c+"]},
    ["delay", "delay x 2"],
    20,
)


@pytest.mark.parametrize(
    ("terms", "levels", "moderator"),
    [
        ("cue[80 - 20]", {"cue": [-1, 0, 1]}, None),
        ("cue [80.0-20]", {"cue": [-1, 0, 1]}, None),
        ("cue[50 + 80 - 20]", {"cue": [-1, 0.5, 0.5]}, None),
        ("previous cue[50] x side[1 - -1]", {"previous cue": [0, 1, 0], "side": [-1, 1, 0, 0]}, None),
        ("side[a - b - c+]", {"side": [0, 0, 1, -1]}, None),
        ("delay x 2 x cue[20]", {"cue": [1, 0, 0]}, "delay x 2"),
        ("delay", {}, "delay"),
    ],
)
def test_a_name_gives_its_weights(terms, levels, moderator):
    comparison = WORDS.parse(f"response: {terms}")
    assert (comparison.source, comparison.moderator) == ("response", moderator)
    np.testing.assert_equal(comparison.levels, levels)


def test_a_source_alone_or_with_lags_is_a_comparison_and_counts_once():
    alone, lags = WORDS.parse_all(["overall", "stimulus: lag[5 to 20]", "overall "])
    assert (alone.levels, alone.lags, lags.lags) == ({}, None, (5, 20))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("response: cue[90 - 20]", "'20', '50', '80'"),
        ("response: cue[20 - 20]", "not a level"),
        ("cue[80 - 20]", "begin with a source"),
        ("response: cue", r"cue\[50 - 20\]"),
        ("response: cue[20] x", "unknown term"),
        ("response: cue[20] x cue[50]", "each factor once"),
        ("response: lag[5 to 21]", "from 1 to 20"),
        ({"cue": 3}, "Name a comparison"),
    ],
)
def test_refusals_say_what_can_be_named(text, words):
    with pytest.raises(hb.InputError, match=words):
        WORDS.parse_all(text)
