"""A Jinja2 template as Python, for one that changes a value or calls a method, which a template here cannot do."""

import builtins
import keyword
from collections.abc import Iterator, Sequence

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.compiler import operators

from engine.dify.jinja import MissingFeature

_LOOKUP = """\
def _get(holder, key):
    try:
        return holder[key]
    except (LookupError, TypeError):
        return ""
"""
_NUMBER = """\
def _number(value):
    try:
        return float(value)
    except (TypeError, ValueError):
        return 0.0
"""
# By name and number of arguments. {0} is the value.
_FILTERS = {
    **{(name, 0): f"{name}({{0}})" for name in ("list", "sum", "min", "max", "abs")},
    **{(name, 0): f"str({{0}}).{name}()" for name in ("upper", "lower", "title", "capitalize")},
    **{(name, 0): f"{name}(_number({{0}}))" for name in ("int", "float")},
    **dict.fromkeys([("length", 0), ("count", 0)], "len({0})"),
    **dict.fromkeys([("default", 1), ("d", 1)], '(lambda one: {1} if one == "" else one)({0})'),
    ("default", 2): '(lambda one: {1} if one == "" or ({2} and not one) else one)({0})',
    ("string", 0): "str({0})",
    ("safe", 0): "{0}",
    ("trim", 0): "str({0}).strip()",
    ("center", 1): "str({0}).center({1})",
    ("replace", 2): "str({0}).replace({1}, {2})",
    ("format", 1): "({0} % ({1},))",
    ("round", 0): "round({0}, 0)",
    ("round", 1): "round({0}, {1})",
    ("first", 0): "_get(list({0}), 0)",
    ("last", 0): "_get(list({0}), -1)",
    ("random", 0): "random.choice({0})",
    ("reverse", 0): "{0}[::-1]",
    ("sort", 0): "sorted({0}, key=lambda one: one.lower() if isinstance(one, str) else one)",
    ("unique", 0): "list(dict.fromkeys({0}))",
    ("join", 0): '"".join(map(str, {0}))',
    ("join", 1): "{1}.join(map(str, {0}))",
    ("tojson", 0): "json.dumps({0}, sort_keys=True)",
}
_TYPES = {"string": "str", "number": "(int, float)", "mapping": "dict"}
_TYPES |= dict.fromkeys(("iterable", "sequence"), "(list, dict, str)")
_TESTS = {name: f"isinstance({{0}}, {types})" for name, types in _TYPES.items()}
_TESTS |= {"none": "({0} is None)", "defined": '({0} != "")', "undefined": '({0} == "")'}
_TESTS |= {"even": "({0} % 2 == 0)", "odd": "({0} % 2 == 1)"}
_LOOP = {"index": "({0} + 1)", "index0": "{0}", "first": "({0} == 0)", "last": "({0} == len({1}) - 1)"}
_LOOP["length"] = "len({1})"
_FUNCTIONS = {"namespace": "dict", "dict": "dict", "range": "range"}
_RESERVED = {*dir(builtins), "json", "random"}


def jinja_code(source: str, variables: list[str]) -> str:
    """Code that reads the variables from its input, and gives the template's text. Raises MissingFeature."""
    try:
        template = Environment().parse(source)
        body = list(_statements(template.body, 0))
    except (TemplateSyntaxError, RecursionError) as error:
        raise MissingFeature(str(error)) from None
    used = (_names(template, "load") - {"loop", *_FUNCTIONS}) | _names(template, "store")
    given = [f"{_name(name)} = " + (f"_input[{name!r}]" if name in variables else '""') for name in sorted(used)]
    lines = [*given, "_parts = []", *body, 'return "".join(map(str, _parts))']
    function = "\n    ".join(["def render(_input):", *lines])
    imports = "".join(f"import {module}\n" for module in ("json", "random") if f"{module}." in function)
    helpers = _LOOKUP + (f"\n{_NUMBER}" if "_number(" in function else "")
    return f"# Build the text of a Jinja2 template\n{imports}\n{helpers}\n{function}\n\nrender(input)"


def _name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) or name in _RESERVED else name


def _names(node: nodes.Node, context: str) -> set[str]:
    """The variables that a part of the template reads ("load") or sets ("store")."""
    return {one.name for one in node.find_all(nodes.Name) if one.ctx == context}


def _block(head: str, body: list[nodes.Node], depth: int, last: Sequence[str] = ()) -> list[str]:
    return [f"{head}:", *(f"    {line}" for line in [*_statements(body, depth), *last] or ["pass"])]


def _statements(body: list[nodes.Node], depth: int) -> Iterator[str]:
    """The lines for a part of the template that is inside `depth` loops."""
    for node in body:
        match node:
            case nodes.Output():
                yield f"_parts += [{', '.join(_expression(one, depth) for one in node.nodes)}]"
            case nodes.Assign():
                yield f"{_expression(node.target, depth)} = {_expression(node.node, depth)}"
            case nodes.If():
                for number, branch in enumerate([node, *node.elif_]):
                    yield from _block(
                        f"{'elif' if number else 'if'} {_expression(branch.test, depth)}", branch.body, depth
                    )
                yield from _block("else", node.else_, depth) if node.else_ else ()
            case nodes.For(recursive=False):
                target, items = _expression(node.target, depth), f"_items{depth + 1}"
                test = f" if {_expression(node.test, depth)}" if node.test else ""
                yield f"{items} = [{target} for {target} in {_expression(node.iter, depth)}{test}]"
                # In Jinja2, what a round sets ends with that round.
                local, outer = ", ".join(map(_name, sorted(_names(node, "store")))), f"_outer{depth + 1}"
                yield f"{outer} = {local}"
                head = f"for _index{depth + 1}, {target} in enumerate({items})"
                yield from _block(head, node.body, depth + 1, [f"{local} = {outer}"])
                yield from _block(f"if not {items}", node.else_, depth) if node.else_ else ()
            case _:
                raise MissingFeature(type(node).__name__.lower())


def _expression(node: nodes.Node | None, depth: int) -> str:
    def code(part: nodes.Node | None) -> str:
        return _expression(part, depth)

    match node:
        case None:
            return '""'
        case nodes.TemplateData():
            return repr(node.data)
        case nodes.Const():
            return repr(node.value)
        case nodes.Name() if node.name != "loop":
            return _name(node.name)
        case nodes.NSRef():
            return f"{_name(node.name)}[{node.attr!r}]"
        case nodes.List():
            return f"[{', '.join(map(code, node.items))}]"
        case nodes.Tuple():
            return f"({''.join(f'{code(one)}, ' for one in node.items)})"
        case nodes.Dict():
            return f"{{{', '.join(f'{code(pair.key)}: {code(pair.value)}' for pair in node.items)}}}"
        case nodes.Getattr(node=nodes.Name(name="loop")) if node.attr in _LOOP:
            return _LOOP[node.attr].format(f"_index{depth}", f"_items{depth}")
        case nodes.Getattr():
            return f"_get({code(node.node)}, {node.attr!r})"
        case nodes.Getitem(arg=nodes.Slice() as part):
            return (
                f"{code(node.node)}[{':'.join(code(one) if one else '' for one in (part.start, part.stop, part.step))}]"
            )
        case nodes.Getitem():
            return f"_get({code(node.node)}, {code(node.arg)})"
        case nodes.BinExpr():
            return f"({code(node.left)} {node.operator} {code(node.right)})"
        case nodes.UnaryExpr():
            return f"({node.operator} {code(node.node)})"
        case nodes.Compare():
            return f"({code(node.expr)}{''.join(f' {operators[one.op]} {code(one.expr)}' for one in node.ops)})"
        case nodes.Concat():
            return f"({' + '.join(f'str({code(one)})' for one in node.nodes)})"
        case nodes.CondExpr():
            return f"({code(node.expr1)} if {code(node.test)} else {code(node.expr2)})"
        case nodes.Filter(kwargs=[], dyn_args=None) if form := _FILTERS.get((node.name, len(node.args))):
            return form.format(*map(code, [node.node, *node.args]))
        case nodes.Test(args=[]) if node.name in _TESTS:
            return _TESTS[node.name].format(code(node.node))
        case nodes.Call(dyn_args=None, dyn_kwargs=None):
            arguments = ", ".join([*map(code, node.args), *(f"{one.key}={code(one.value)}" for one in node.kwargs)])
            if isinstance(node.node, nodes.Getattr):
                return f"{code(node.node.node)}.{node.node.attr}({arguments})"
            if isinstance(node.node, nodes.Name) and node.node.name in _FUNCTIONS:
                return f"{_FUNCTIONS[node.node.name]}({arguments})"
    raise MissingFeature(getattr(node, "name", type(node).__name__.lower()))
