"""The signatures that the pages on the methods show, against the code."""

import ast
import inspect
import re

import pytest

from auricle import compress
from auricle.nn import classifiers, disentangle, hrf, laya, positions
from tests.helpers import ROOT

PAGES = "".join((ROOT / "docs" / x).read_text("utf-8") for x in ("methods.md", "compressing.md"))
SCHEME = positions.Positions(heads=1)
SHOWN = [
    *(SCHEME.embed, SCHEME.attend, SCHEME.logits, hrf.expand, classifiers.widen, laya.attach),
    *(disentangle.slowness_penalty, compress.compress_table, compress.Calibration.of),
    *(compress.with_rows, compress.without_rows, compress.TableEmbedding, compress.TableOutput),
    *(compress.add_token, compress.replace_token, compress.remove_token),
]


def documented(name):
    """The parameters of the first signature that is shown for this name."""
    parameters = re.search(rf"`{name}\(([^`]*)\)`", PAGES)[1]
    return ast.unparse(ast.parse(f"lambda {parameters}: 0").body[0].value.args)


def declared(function):
    signature = inspect.signature(function)
    bare = [x.replace(annotation=x.empty) for x in signature.parameters.values()]
    return str(inspect.Signature(bare))[1:-1]


@pytest.mark.parametrize("function", SHOWN, ids=lambda function: function.__name__)
def test_names_defaults_and_keyword_only_arguments(function):
    name = "Calibration.of" if function.__name__ == "of" else function.__name__
    assert documented(name) == declared(function)


def test_create_shows_the_options_of_all_schemes():
    assert documented("create") == f"name, {declared(positions.Positions)}"
