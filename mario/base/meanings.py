"""The docstrings of a dataclass's fields, which Python itself does not keep."""

import ast
import inspect
import textwrap
from dataclasses import is_dataclass
from itertools import pairwise


def meanings(kind: type) -> dict[str, str]:
    """Each on one line, by the field's name. Those of its base classes are included."""
    found = {}
    for base in filter(is_dataclass, reversed(kind.__mro__)):
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(base))).body
        assert isinstance(definition, ast.ClassDef)
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = " ".join(text.split())
    return found
