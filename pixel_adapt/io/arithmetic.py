"""Lists of numbers that are written as Python arithmetic, read without running any code."""

import ast
import operator

_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}


def calculate(text: str) -> object:
    """Numbers, `+ - * / **`, lists, and one level of `[... for x in [...]]`. Raises ValueError for all else."""
    try:
        return _value(ast.parse(text, mode="eval").body, {})
    except (SyntaxError, TypeError, ArithmeticError) as error:
        raise ValueError(str(error)) from error


def _value(node: ast.expr, names: dict[str, object]) -> object:
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return number
        case ast.Name(id=name) if name in names:
            return names[name]
        case ast.List(elts=items):
            return [_value(item, names) for item in items]
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
            # Floats cannot grow without bound, as whole numbers and lists can.
            return float(_OPERATORS[type(sign)](*(_number(_value(side, names)) for side in (left, right))))
        case ast.ListComp(
            elt=item, generators=[ast.comprehension(target=ast.Name(id=name), iter=ast.List(elts=items), ifs=[])]
        ) if not names:
            return [_value(item, {name: _number(_value(one, {"": 0}))}) for one in items]
    raise ValueError(f"{ast.unparse(node)[:60]} is not plain arithmetic")


def _number(value: object) -> float:
    if not isinstance(value, int | float):
        raise ValueError("a list stands where a number is needed")
    return float(value)
