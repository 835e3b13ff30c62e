"""Read the docstrings of a class's fields, which Python does not retain at run time."""

import ast
import inspect
from itertools import pairwise


def read_field_docstrings(struct_class: type) -> dict[str, str]:
    """Return the string literal that follows each field in the class's source, joined into one line."""
    (class_node,) = ast.parse(inspect.getsource(struct_class)).body
    assert isinstance(class_node, ast.ClassDef)
    docstrings = {}
    for statement, next_statement in pairwise(class_node.body):
        match statement, next_statement:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                docstrings[name] = " ".join(text.split())
    return docstrings
