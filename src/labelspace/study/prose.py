"""Removing from a syntax tree the prose that cannot change a result.

That is docstrings, type annotations, descriptions of settings, and the wording of errors and logged
messages. Any other string stays, since it may be a prompt or a list of words.
"""

import ast

IGNORED_MEMBERS = (
    "paper",
    "effort",
    "seconds",
    "scoring_seconds",
    "epoch_seconds",
    "cache_bytes",
    "token_limit",
)
"""A method's citation, and the cost estimates of a method or a featurizer."""
REPORTING_CALLS = ("debug", "info", "warning", "warn", "error", "print")


def defined_names(statement: ast.stmt) -> list[str]:
    """The names that a statement defines, as a function, a class or an assignment does."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    targets: list[ast.expr] = [statement.target] if isinstance(statement, ast.AnnAssign) else []
    targets += statement.targets if isinstance(statement, ast.Assign) else []
    return [target.id for target in targets if isinstance(target, ast.Name)]


def _called_name(node: ast.AST | None) -> str:
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name
    return ""


def _is_text(node: ast.AST) -> bool:
    """Whether an expression only puts strings together."""
    match node:
        case ast.Constant(value=str()) | ast.JoinedStr():
            return True
        case ast.IfExp(body=first, orelse=second) | ast.BinOp(left=first, right=second):
            return _is_text(first) or _is_text(second)
        case ast.Dict(values=parts) | ast.Tuple(elts=parts) | ast.List(elts=parts):
            return any(map(_is_text, parts))
    return False


def _blank_unread_text(function: ast.FunctionDef) -> None:
    """Blank the text in local variables that nothing reads, now that the messages are gone."""
    while True:
        read: set[str] = set()
        assignments = []
        for node in ast.walk(function):
            match node:
                case ast.Name(ctx=ast.Load()):
                    read.add(node.id)
                case ast.Global() | ast.Nonlocal():
                    read.update(node.names)
                case (
                    ast.Assign(targets=[ast.Name(id=name)])
                    | ast.AugAssign(target=ast.Name(id=name))
                ) if _is_text(node.value):
                    assignments.append((name, node))
        unread = [node for name, node in assignments if name not in read]
        if not unread:
            return
        for assignment in unread:
            assignment.value = ast.Constant(None)


class ProseRemover(ast.NodeTransformer):
    """Removes the prose from the tree that it visits."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        is_docstring = isinstance(node.value, ast.Constant)
        is_message = _called_name(node.value) in REPORTING_CALLS
        return None if is_docstring or is_message else self.generic_visit(node)

    def visit_Pass(self, node: ast.Pass) -> None:
        return None

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        """Keep only the name of what is raised, so that its wording is not followed either."""
        return ast.Raise(ast.Constant(_called_name(node.exc)), None)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        return ast.Assert(node.test, None)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        is_error = _called_name(node).endswith("Error")
        return ast.Call(node.func, [], []) if is_error else self.generic_visit(node)

    def visit_keyword(self, node: ast.keyword) -> ast.AST | None:
        is_description = node.arg == "description" and _is_text(node.value)
        return None if is_description else self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        return self.generic_visit(ast.Assign([node.target], node.value or ast.Constant(...)))

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        self.generic_visit(node)
        for inner in ast.walk(node):
            if isinstance(inner, ast.ClassDef):  # Its attributes are read in other ways.
                return node
        _blank_unread_text(node)
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.body = [
            each for each in node.body if not set(defined_names(each)) & set(IGNORED_MEMBERS)
        ]
        return self.generic_visit(node)
