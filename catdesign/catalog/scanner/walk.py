"""Follows an example's code from its entry points, and collects every kernel type that it names."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial

from catdesign.catalog.cpp.declarations import Alias, Block, Class, Function, If, Plain, Return, Statement, Variable
from catdesign.catalog.cpp.evaluator import Evaluator
from catdesign.catalog.cpp.expressions import Span
from catdesign.catalog.cpp.intrinsics import Intrinsic
from catdesign.catalog.cpp.parser import split_list
from catdesign.catalog.cpp.program import Program, Scope, Template
from catdesign.catalog.cpp.sources import Unit
from catdesign.catalog.cpp.templates import flatten
from catdesign.catalog.cpp.tokens import CppSyntaxError
from catdesign.catalog.cpp.values import Fault, Split, Type, Value
from catdesign.catalog.scanner.index import flattened

MAX_CALLS = 500
_MAX_CALL_DEPTH = 12
_CLOSING_ANGLE, _OPENING_PARENTHESIS = frozenset(">"), frozenset("(")


class TolerantEvaluator(Evaluator):
    """A class keeps its identity when one of its arguments is unknown, since the others are still worth having."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.placeholder = self.external("?").type()
        self.written: dict[Type, int] = {}  # how many of a class's arguments are not defaults

    def known(self, value: Value) -> Value:
        return self.placeholder if type(value) in (Fault, Split) else value

    def apply(self, template: Value, args: tuple[Value, ...]) -> Value:
        if type(template) is Intrinsic and "is_" in template.name and not all(map(self.is_known, args)):
            return self.unknown(template.name)  # `is_same_v<T, half>` is not false for an unknown T
        if type(template) is not Template or not isinstance(template.declarations[0], Class):
            return super().apply(template, args)
        given = tuple(map(self.known, args))
        bound = self.templates.bind(template.parameters or (), given, template.scope or self.program.root)
        kind = template.type(tuple(map(self.known, flatten(list(bound.values.values())))) if bound else given)
        self.written.setdefault(kind, len(given))
        return kind

    def is_known(self, value: Value) -> bool:
        return type(value) is int or (type(value) is Type and not value.name.startswith("?"))


def types_within(value: Value) -> Iterator[Type]:
    """Each distinct type once, in the order in which they are written."""
    pending, seen = [value], set()
    while pending:
        kind = pending.pop()
        if type(kind) is Type and kind not in seen:
            seen.add(kind)
            yield kind
            pending += reversed(kind.args)


class Walk:
    """Both arms of a run-time `if` count. Of an `if constexpr` or a `conditional_t`, only the live one does."""

    def __init__(self, evaluator: TolerantEvaluator, kernel_names: Collection[str]) -> None:
        self.evaluator, self._kernel_names = evaluator, frozenset(kernel_names)
        self.kernels: dict[Type, None] = {}
        self._templates: dict[str, list[tuple[Function, Scope]]] = {}
        self._called: set[tuple[int, tuple[Value, ...]]] = set()
        self._depth = 0

    def run(self, units: Iterable[Unit]) -> None:
        namespaces = self.evaluator.program.namespaces
        plain: list[tuple[Function | Alias, Scope]] = []
        for unit in units:
            for names, declaration in flattened(unit.declarations):
                scope = namespaces["::".join(names)]
                if isinstance(declaration, Class) and declaration.name not in self._kernel_names:
                    unknown = {parameter.name: self.evaluator.placeholder for parameter in declaration.parameters or ()}
                    members = declaration.members or ()
                    inside = scope.enter(members, unknown)
                    plain += [(member, inside) for member in members if isinstance(member, Function | Alias)]
                elif isinstance(declaration, Function) and declaration.body and declaration.parameters:
                    self._templates.setdefault(declaration.name, []).append((declaration, scope))
                elif isinstance(declaration, Function | Alias):
                    plain.append((declaration, scope))
        for declaration, scope in plain:
            if isinstance(declaration, Function):
                self._enter(declaration, scope, {})
            else:
                self._statements([declaration], scope, {})
        # Some templates are called only from generated code. Callers usually follow what they call.
        for function, scope in reversed([template for overloads in self._templates.values() for template in overloads]):
            if all(id(function) != called for called, _ in self._called):
                self._enter(function, scope, {})

    def _value(self, span: Span, scope: Scope) -> Value:
        return self.evaluator.known(self.evaluator.attempt(lambda: self.evaluator.value_of(span, scope)))

    def _enter(self, function: Function, outer: Scope, given: dict[str, Value]) -> None:
        body, frame = function.body, Scope(outer, dict(given))
        for parameter in function.parameters or ():
            if parameter.name not in given:
                default = parameter.default and self._value(parameter.default, frame)
                frame.values[parameter.name] = self.evaluator.placeholder if default is None else default
        call = (id(function), tuple(frame.values.values()))
        if body is None or call in self._called or len(self._called) > MAX_CALLS or self._depth > _MAX_CALL_DEPTH:
            return
        self._called.add(call)
        if any(name in body.text for name in (*self._templates, *self._kernel_names)):
            objects = {argument.name: (argument.type, frame) for argument in self.evaluator.calls.arguments(function)}
            self._depth += 1
            self._statements(body.statements, frame.enter(body.statements), objects)
            self._depth -= 1

    def _statements(
        self, statements: Sequence[Statement], scope: Scope, objects: dict[str, tuple[Span, Scope]]
    ) -> None:
        """`objects` holds the declared type of each variable, from which a call's template arguments are deduced."""
        for statement in statements:
            if isinstance(statement, Alias) and not self._kernel_names.isdisjoint(statement.value.words):
                self._note(self.evaluator.attempt(partial(self.evaluator.find, statement.name, scope)))
            elif isinstance(statement, Plain | Return):
                self._code(statement[0], scope, objects)
            elif isinstance(statement, Variable) and statement.value:
                self._code(statement.value, scope, objects)
            elif isinstance(statement, Block | If):
                for inner in self._live_arms(statement, scope):
                    self._statements(inner, scope.enter(inner), dict(objects))

    def _live_arms(self, statement: Block | If, scope: Scope) -> list[Sequence[Statement]]:
        if isinstance(statement, Block):
            return [statement.statements]
        taken = self._value(statement.condition, scope) if statement.is_constexpr else None
        if type(taken) is int:
            return [statement.then if taken else statement.otherwise]
        return [[Plain(statement.condition)], statement.then, statement.otherwise]

    def _note(self, value: Value) -> None:
        self.kernels.update(dict.fromkeys(kind for kind in types_within(value) if kind.name in self._kernel_names))

    def _code(self, span: Span, scope: Scope, objects: dict[str, tuple[Span, Scope]]) -> None:
        words, tokens = span.words, span.tokens
        length = 1
        while words[length : length + 1] == ["::"]:
            length += 2
        if len(words) > length and words[0].isidentifier() and words[length].isidentifier():
            objects[words[length]] = (Span(tokens, span.start, span.start + length), scope)
        for at, word in enumerate(words[:-1], span.start):
            if word not in self._templates and word not in self._kernel_names:
                continue
            try:
                has_list = tokens.words[at + 1] == "<"
                end = tokens.until(at + 2, _CLOSING_ANGLE, angles=True) if has_list else at
                if word in self._templates and tokens.words[end + 1] in ("(", "<<"):
                    opener = tokens.until(end + 1, _OPENING_PARENTHESIS)
                    passed = split_list(Span(tokens, opener + 1, tokens.closing(opener)), angles=False)
                    explicit = [self._value(item, scope) for item in split_list(Span(tokens, at + 2, end))]
                    self._call(word, explicit, [objects.get(argument.text) for argument in passed])
                elif has_list:
                    start = at
                    while start - 2 >= span.start and tokens.words[start - 1] == "::":
                        start -= 2
                    self._note(self._value(Span(tokens, start, end + 1), scope))
            except CppSyntaxError:
                continue

    def _call(self, name: str, explicit: list[Value], passed: list[tuple[Span, Scope] | None]) -> None:
        for function, outer in self._templates[name]:
            names = [parameter.name for parameter in function.parameters or ()]
            given = dict(zip(names, explicit, strict=False))
            for argument, declared in zip(self.evaluator.calls.arguments(function), passed, strict=False):
                written = argument.bare_type
                if declared and declared[0].text != "auto" and len(written) == 1 and written[0] in names:
                    given.setdefault(written[0], self._value(*declared))
            if len(explicit) <= len(names):
                self._enter(function, outer, given)
