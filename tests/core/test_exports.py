from importlib import import_module

import pytest


@pytest.mark.parametrize("name", ["", ".evaluation", ".features", ".preprocessing", ".presets"])
def test_lazy_names_are_offered_for_completion(name):
    package = import_module(f"impanel{name}")
    assert {*package.__all__, "__doc__"} <= set(dir(package))
