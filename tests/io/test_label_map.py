"""A label map renames, merges and moves labels, in data and in a model's taxonomy."""

import pandas as pd
import pytest

from labelspace import InputError, check
from labelspace.data.taxonomy import Taxonomy
from labelspace.io.label_map import LabelMap

PATHS = [("Money", "refund"), ("Money", "card"), ("Goods", "late"), ("Login",)]


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ({"refund": "repay"}, "Money/repay Money/card Goods/late Login"),
        ({"Money": "Cash", "card": "debit"}, "Cash/refund Cash/debit Goods/late Login"),
        ({"refund": "pay", "card": "pay"}, "Money/pay Money/pay Goods/late Login"),
        ({"refund": "late", "Goods": "Post"}, "Post/late Money/card Post/late Login"),
        ({"refund": "Money"}, "Money Money/card Goods/late Login"),
        ({"Money": "Goods"}, "Goods/refund Goods/card Goods/late Login"),
        ({"Money": "Goods", "Goods": "Money"}, "Goods/refund Goods/card Money/late Login"),
        ({"Money > card": "Cards"}, "Money/refund Cards Goods/late Login"),
        ({"Login": "Access/login"}, "Money/refund Money/card Goods/late Access/login"),
        ({"Login": "Login", "late": "Login"}, "Money/refund Money/card Login Login"),
        ({"Money": "Cash", "card": "card"}, "Cash/refund Cash/card Goods/late Login"),
    ],
)
def test_each_kind_of_change(entries, expected):
    bound = LabelMap.read(entries, "/").among(PATHS)
    assert " ".join("/".join(bound.apply(path)) for path in PATHS) == expected
    old = Taxonomy.of(PATHS)
    new, nodes = bound.onto(old)
    assert [new.paths[node] for node in nodes] == list(map(bound.apply, old.paths))


def test_a_models_answers_follow_the_label_that_only_the_new_data_has():
    bound = LabelMap.read({"refund": "returns"}).among([*PATHS, ("Goods", "returns")])
    assert bound.among(PATHS).apply(PATHS[0]) == ("Goods", "returns")


def test_numbers_match_however_they_are_written():
    assert LabelMap.read({1.0: 2}).among([("1",), ("2",)]).apply(("1",)) == ("2",)


def test_old_data_is_read_in_the_new_hierarchy(tmp_path, caplog):
    (tmp_path / "map.csv").write_text("Old;New\nrefund;repay\nnothing;x\n")
    frame = pd.DataFrame({"text": list("abc"), "label": ["refund", "repay", "late"]})
    tree = pd.DataFrame({"parent": ["Money", "Goods"], "child": ["repay", "late"]})
    found = check(frame, hierarchy=tree, label_map=tmp_path / "map.csv")
    assert found.labels == {"Goods": 1, "Money": 2, "Goods > late": 1, "Money > repay": 2}
    assert "maps 'nothing', and there is no such label" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("from,to\na,b\n", "columns old and new"),
        ("old,new\na,\n", "row 2: a label is empty"),
        ("old,new\na,b\na,c\n", "row 3: 'a' has two new labels"),
        ("old,new\na,b,c\n", "row 2: it has 3 cells"),
    ],
)
def test_a_fault_in_the_map_is_named(tmp_path, content, message):
    (tmp_path / "map.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        LabelMap.read(tmp_path / "map.csv")
