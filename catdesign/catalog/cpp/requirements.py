"""What must hold for a class to compile, and for its functions to be called.

A requirement is None (nothing), a Fault, a Holds, an All, or a Split of those.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from catdesign.catalog.cpp.declarations import (
    Alias,
    Assertion,
    Block,
    Class,
    Function,
    If,
    Plain,
    Return,
    Statement,
    Unreadable,
    Variable,
)
from catdesign.catalog.cpp.evaluator import Evaluator, Uses
from catdesign.catalog.cpp.expressions import Span
from catdesign.catalog.cpp.intrinsics import EXTERNAL_TEMPLATES
from catdesign.catalog.cpp.parser import split_list
from catdesign.catalog.cpp.program import EXTERNAL_NAMESPACES, Routine, Scope
from catdesign.catalog.cpp.tokens import CppSyntaxError
from catdesign.catalog.cpp.values import OPEN, Fault, Split, Type, Value, choose, each, separate
from catdesign.core.expr import Expr

_CALL_OPERATOR = "operator()"


class Holds(NamedTuple):
    """An assertion on numbers."""

    condition: Expr
    assertion: Assertion


class All(NamedTuple):
    """In the order in which a compiler meets them."""

    parts: tuple[Value, ...]
    is_group: bool = True  # keeps it apart from other one-field tuples in a dict


def all_of(parts: Iterable[Value]) -> Value:
    needed = tuple(dict.fromkeys(part for part in parts if part is not None))
    return All(needed) if len(needed) > 1 else needed[0] if needed else None


def _faults(value: Value, kinds: tuple[str, ...]) -> Value:
    return each(separate(value)[0], lambda fault: fault if fault and fault.kind in kinds else None)


class Requirements:
    """`passed` gives the types that a kernel passes for a function's template parameters, by their names."""

    def __init__(self, evaluator: Evaluator, passed: Mapping[str, Value]) -> None:
        self.evaluator, self.passed = evaluator, passed
        self._done: dict[object, Value] = {}
        self._named: dict[int, set[str]] = {}
        self._asserting = {
            name
            for namespace in evaluator.program.namespaces.values()
            for name, declarations in namespace.table.declared.items()
            if any(isinstance(d, Function) and d.body and "static_assert" in d.body.text for d in declarations)
        }

    def _once(self, key: object, work: Callable[[], Value]) -> Value:
        if key not in self._done:
            self._done[key] = None  # what recursion finds
            try:
                self._done[key] = work()
            except BaseException:
                del self._done[key]
                raise
        return self._done[key]

    def to_use(self, kind: Value, uses: Uses) -> Value:
        """To construct, call and destroy an object of a class; `uses` is what naming the class took."""
        calls = each(self.instances(kind), self._entry_points)
        return all_of([self.of(uses), _faults(kind, ("error", "unknown")), self.of(kind), calls])

    def refuses(self, instance: Scope, parameter: str) -> bool:
        """Whether a declaration that names a template parameter fails in every configuration."""
        members = instance.definition.members if isinstance(instance.definition, Class) else None
        for member in members or ():
            span = member.condition if isinstance(member, Assertion) else getattr(member, "value", None)
            if span and any(word.startswith(parameter) for word in span.words):
                need = self._declaration(member, instance, True)
                if any(type(n) is Fault and n.kind == "error" for n in (need.parts if type(need) is All else [need])):
                    return True
        return False

    def instances(self, kind: Value) -> Value:
        """The Scope of each class of the tree; otherwise None, or the fault met in choosing it."""
        select = self.evaluator.templates.instance
        return each(kind, lambda leaf: select(leaf) if type(leaf) is Type and leaf.template.declarations else None)

    def of(self, used: Value) -> Value:
        """For a class to be complete, for a call, or for all of a `Uses`."""
        if type(used) is Split:
            return self._once(used, lambda: each(used, self.of))
        if type(used) is Fault:
            return used if used.kind == "error" else None
        if type(used) is Uses:
            return all_of(map(self.of, used.items))
        if type(used) is Scope and isinstance(used.definition, Function):
            body = used.definition.body
            asserts = body and "static_assert" in body.text
            return self._once(used, lambda: self._function(used, None)) if asserts else None
        # tla's containers assert nothing about a block, and are mostly pack expansions, which we do not read.
        if type(used) is not Type or used.template.qualified.startswith("tla::"):
            return None
        return self._once(used, lambda: each(self.instances(used), self._instance))

    def _instance(self, scope: Value) -> Value:
        if type(scope) is not Scope:
            return None if scope is OPEN else scope
        assert isinstance(scope.definition, Class)
        bases = [all_of([_faults(base, ("error", "unknown")), self.of(base)]) for base in self.evaluator.bases(scope)]
        return all_of([*bases, *(self._declaration(member, scope, True) for member in scope.definition.members or ())])

    def _declaration(self, declaration: Statement, scope: Scope, in_class: bool) -> Value:
        if isinstance(declaration, Assertion):
            return self._assertion(declaration, scope, in_class)
        if isinstance(declaration, Unreadable):
            return Fault("unknown", declaration.span.place, "unread", "declaration")
        if not isinstance(declaration, Alias | Variable) or declaration.parameters is not None:
            return None
        if isinstance(declaration, Variable) and not declaration.is_constant:
            return None if declaration.is_reference else self._object(declaration.type, scope)
        value = self.evaluator.find(declaration.name, scope)
        kinds = ("error", "unknown") if in_class and isinstance(declaration, Alias) else ("error",)
        needs = all_of([self.of(scope.uses.get(declaration.name)), _faults(value, kinds)])
        is_dormant = needs and in_class and isinstance(declaration, Variable) and not self._is_used(declaration, scope)
        return None if is_dormant else needs

    def _is_used(self, constant: Variable, instance: Scope) -> bool:
        """A class's constant is worked out only if its type is deduced or something names it."""
        assert isinstance(instance.definition, Class)
        if id(instance.definition) not in self._named:
            bodies = [m.body.text for m in instance.definition.members or () if isinstance(m, Function) and m.body]
            self._named[id(instance.definition)] = set(re.findall(r"\w+", " ".join(bodies)))
        return "auto" in constant.type.words or constant.name in self._named[id(instance.definition)]

    def _object(self, written: Span, scope: Scope) -> Value:
        kind, uses = self.evaluator.collect(lambda: self.evaluator.value_of(written, scope))
        return all_of([self.of(uses), _faults(kind, ("error", "unknown")), self.of(kind)])

    def _assertion(self, assertion: Assertion, scope: Scope, in_class: bool) -> Value:
        evaluator = self.evaluator
        value, uses = evaluator.collect(lambda: evaluator.number(evaluator.value_of(assertion.condition, scope)))
        place = assertion.place
        owner = next((outer.definition.name for outer in _outwards(scope) if outer.definition), "")

        def outcome(leaf: Value) -> Value:
            if type(leaf) is Fault:
                is_callers = leaf is OPEN and not in_class
                return (
                    None if is_callers else leaf if leaf.kind == "error" else Fault("unknown", place, "unread", owner)
                )
            if type(leaf) is int:
                return None if leaf else Fault("error", place, "assertion", owner)
            return all_of(map(outcome, leaf[1:])) if leaf[0] == "&&" else Holds(leaf, assertion)

        return all_of([self.of(uses), each(value, outcome)])

    def _entry_points(self, scope: Value) -> Value:
        if type(scope) is not Scope or not isinstance(scope.definition, Class):
            return None
        names = (scope.definition.name, f"~{scope.definition.name}", _CALL_OPERATOR)
        return all_of(self._methods(scope, name, ()) for name in names)

    def _methods(self, owner: Scope, name: str, explicit: tuple[Value, ...]) -> Value:
        """Every overload of a member function."""

        def one(function: Function) -> Value:
            values = {p.name: value for p, value in zip(function.parameters or (), explicit, strict=False)}
            frame = self.evaluator.calls.open_frame(function, owner, values, self.passed, needs_all=False)
            return frame and self._function(frame, owner)

        return self._once((owner, name, explicit), lambda: all_of(map(one, _functions(owner, name))))

    def _function(self, frame: Scope, owner: Scope | None) -> Value:
        """With the instance that owns it, the calls that it makes are followed too."""
        function = frame.definition
        assert isinstance(function, Function)
        objects: dict[str, Span] = {}
        if owner:
            fields = (d[0] for d in owner.table.declared.values() if isinstance(d[0], Variable))
            objects = {field.name: field.type for field in fields if not field.is_constant}
            objects |= {argument.name: argument.type for argument in self.evaluator.calls.arguments(function)}
            frame = Scope(frame, dict.fromkeys(objects, OPEN))
        return self._statements(function.body.statements if function.body else (), frame, _Place(owner, objects))

    def _statements(self, statements: Sequence[Statement], outer: Scope, place: "_Place") -> Value:
        scope = outer.enter(statements)
        place = place._replace(objects=dict(place.objects))
        return all_of([self._statement(statement, scope, place) for statement in statements])

    def _statement(self, statement: Statement, scope: Scope, place: "_Place") -> Value:
        if isinstance(statement, Plain | Return):
            return self._code(statement[0], scope, place) if place.owner else None
        if isinstance(statement, Block):
            return self._statements(statement.statements, scope, place)
        if not isinstance(statement, If):
            return self._declaration(statement, scope, False)
        evaluator = self.evaluator
        # Both kinds of core compile the file, each with its own g_coreType.
        if not statement.is_constexpr or "g_coreType" in statement.condition.words:
            return all_of(self._statements(arm, scope, place) for arm in (statement.then, statement.otherwise))
        taken = evaluator.condition(evaluator.value_of(statement.condition, scope))
        then = self._statements(statement.then, scope, place) if taken != 0 else None
        otherwise = self._statements(statement.otherwise, scope, place) if taken != 1 else None

        def arm(leaf: Value) -> Value:
            if type(leaf) is not Fault:
                return then if leaf else otherwise
            return leaf if leaf.kind == "error" or (leaf.kind == "unknown" and (then or otherwise)) else None

        return each(taken, arm)

    def _code(self, span: Span, scope: Scope, place: "_Place") -> Value:
        """The objects that a statement declares, and the functions that it calls."""
        words, found = span.words, []
        if len(words) > 1 and words[0].isidentifier() and words[1].isidentifier():
            place.objects[words[1]] = Span(span.tokens, span.start, span.start + 1)
            found.append(self._object(place.objects[words[1]], scope))
        assert place.owner
        methods = place.owner.table.declared
        for index, word in enumerate(words[:-1]):
            following = words[index + 1]
            if following not in ("(", "<", ".") or (index and words[index - 1] in (".", "->")):
                continue
            at = span.start + index
            if index and words[index - 1] in ("::", "template"):
                found.append(self._qualified_call(span, at, scope))
            elif word in place.objects:
                found.append(self._object_use(Span(span.tokens, at, span.end), scope, place))
            elif word in methods and isinstance(methods[word][0], Function):
                routine = self._callee(span, at, scope) if following == "<" else None
                found.append(self._methods(place.owner, word, routine.explicit if routine else ()))
            elif word in self._asserting and following == "<":
                found.append(self._template_call(span, at, scope))
        return all_of(found)

    def _callee(self, span: Span, at: int, scope: Scope) -> Routine | None:
        start = at - 2 if span.tokens.words[at - 1] == "::" and at - 2 >= span.start else at
        end = span.tokens.words.index("(", at) if "(" in span.tokens.words[at : span.end] else at
        routine = self.evaluator.value_of(Span(span.tokens, start, end), scope)
        return routine if type(routine) is Routine else None

    def _qualified_call(self, span: Span, at: int, scope: Scope) -> Value:
        """`namespace::function<...>(...)`, or `Class::function`, which must exist."""
        words = span.tokens.words
        before = at - 2 - (words[at - 1] == "template")
        if words[before + 1] != "::" or words[before - 1] == "::" or words[before] in EXTERNAL_NAMESPACES:
            return None
        owner = self.evaluator.find(words[before], scope, is_qualifier=True)
        if type(owner) is Scope:
            return (
                self._template_call(span, at, scope) if words[at] in self._asserting and words[at + 1] == "<" else None
            )
        return self._has_member(owner, words[at], Span(span.tokens, at, at + 1))

    def _has_member(self, kind: Value, member: str, where: Span) -> Value:
        def faults() -> Value:
            owners = each(kind, lambda leaf: leaf if type(leaf) is Type and leaf.template.declarations else OPEN)
            return _faults(self.evaluator.member(owners, member), ("error",))

        return each(self._once((kind, member), faults), lambda fault: fault and fault._replace(place=where.place))

    def _template_call(self, span: Span, at: int, scope: Scope) -> Value:
        routine, count = self._callee(span, at, scope), len(_call_arguments(Span(span.tokens, at, span.end)))
        return self.of(self.evaluator.calls.frame(routine, (OPEN,) * count)) if routine else None

    def _declared_type(self, name: str, scope: Scope, place: "_Place") -> Value:
        written = place.objects.get(name)
        return self.evaluator.value_of(written, scope) if written else OPEN

    def _object_use(self, span: Span, scope: Scope, place: "_Place") -> Value:
        """`object.member` must exist, and `object(...)` must find an overload."""
        name, following, *rest = span.words
        kind = separate(self._declared_type(name, scope, place))[1]
        if following == ".":
            return self._has_member(kind, next((word for word in rest if word != "template"), ""), span)
        if following != "(":
            return None
        given = tuple(self._declared_type(argument.text, scope, place) for argument in _call_arguments(span))
        fits = self._once((kind, given), lambda: each(self.instances(kind), lambda one: self._callable(one, given)))
        return each(fits, lambda fit: Fault("error", span.place, "call", name) if fit == 0 else None)

    def _callable(self, instance: Value, given: tuple[Value, ...]) -> Value:
        overloads = _functions(instance, _CALL_OPERATOR) if type(instance) is Scope else []
        fits: Value = 0 if overloads else 1
        for function in overloads:
            if self.evaluator.calls.accepts(function, len(given)):
                fits = choose(fits, 1, 1 if function.parameters else self._converts(function, instance, given))
        return fits

    def _converts(self, function: Function, instance: Scope, given: tuple[Value, ...]) -> Value:
        """Tensors and layouts convert to no other tensor or layout; of other types we say nothing."""
        same = self.evaluator.templates.same

        def converts(source: Value, target: Value) -> Value:
            return same(source, target) if _is_exact(source) and _is_exact(target) else 1

        fits: Value = 1
        for argument, passed in zip(self.evaluator.calls.arguments(function), given, strict=False):
            if passed is not OPEN:
                wanted = self.evaluator.value_of(argument.type, instance)
                fit = each(passed, lambda source, wanted=wanted: each(wanted, lambda t: converts(source, t)))  # type: ignore
                fits = choose(fits, fit, 0)
        return fits


class _Place(NamedTuple):
    owner: Scope | None  # the instance whose function this is
    objects: dict[str, Span]  # the declared type of each field, argument and local


def _is_exact(kind: Value) -> bool:
    return type(kind) is Type and (kind.name in EXTERNAL_TEMPLATES or "::layout::" in kind.template.qualified)


def _outwards(scope: Scope | None) -> Iterable[Scope]:
    while scope:
        yield scope
        scope = scope.parent


def _functions(instance: Scope, name: str) -> list[Function]:
    members = instance.definition.members if isinstance(instance.definition, Class) else None
    return [member for member in members or () if isinstance(member, Function) and member.name == name]


def _call_arguments(call: Span) -> list[Span]:
    try:
        opener = call.tokens.words.index("(", call.start, call.end)
        inside = Span(call.tokens, opener + 1, call.tokens.closing(opener))
    except (ValueError, CppSyntaxError):
        return []
    words = inside.words
    return split_list(inside, angles=words.count("<") == words.count(">"))
