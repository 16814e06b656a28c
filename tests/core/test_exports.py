from importlib import import_module

import pytest


@pytest.mark.parametrize("name", ["", ".evaluation", ".features", ".preprocessing", ".selection"])
def test_lazy_names_are_offered_for_completion(name):
    package = import_module(f"impanel{name}")
    assert {*package.__all__, "__doc__"} <= set(dir(package))


def test_a_lazy_module_offers_only_names_that_it_has():
    evaluation = import_module("impanel.evaluation")
    assert [name for name in dir(evaluation) if not hasattr(evaluation, name)] == []
    with pytest.raises(AttributeError, match="'impanel.evaluation' has no attribute 'fit'"):
        evaluation.fit  # noqa: B018
