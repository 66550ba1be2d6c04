"""Which rows take a problem in this catlass, or why none does."""

from collections.abc import Sequence
from typing import NamedTuple

from catdesign.core.choice import Choice, parse_named
from catdesign.core.design import Verdict
from catdesign.core.errors import Refusal
from catdesign.core.findings import Finding, errors_in
from catdesign.core.problem import EXTENSIONS, Extension, Pin, Problem, Request
from catdesign.core.text import Text, sentences
from catdesign.rules.own_tiling import limits
from catdesign.rules.own_tiling.rows import Case

_NO_KERNEL = Text("catlass has no {kind} kernel for {arch}.", "catlass 没有适用于 {arch} 的 {kind} Kernel。")
_ELSEWHERE = Text("On {arch}, `{kernel}` takes this request.", "{arch} 上的 `{kernel}` 支持该需求。")
_ONLY_ON = Text("It has one for {arch} only.", "目前只有 {arch} 的实现。")
_ALSO = Text("`{kernel}` does not fit either. {why}", "`{kernel}` 同样不适用：{why}")
_LACKS = Text("This catlass lacks {names}.", "当前 catlass 缺少 {names}。")
_UPGRADE = Text("Use a release with example {example}, such as v1.6.3.", "请改用含样例 {example} 的版本，如 v1.6.3。")
_OTHER_PIN = Text("The pin names no {kind} kernel of {arch}.", "pin 指定的组件不属于 {arch} 上的 {kind} Kernel。")
_PINNABLE = Text("Remove it, or pin one of {examples}.", "请删除 pin，或指定 {examples} 之一。")
_NOT_PINNED = Text("The pin names another.", "pin 指定了其他方案。")
_SECOND = Text("It takes the request too; `pin.example` selects it.", "同样可用，可通过 `pin.example` 指定。")
_PLAIN_ONLY = Text(
    "catdesign has no {kind} kernel that takes scales or row strides.",
    "catdesign 的 {kind} Kernel 不支持 Scale 和行跨度。",
)
_DENSE = Text("Dense fp16 or bf16 tensors are accepted.", "可改用连续存放的 fp16 或 bf16 张量。")
_UNPINNABLE = Text(
    "`pin.{field}` cannot be honoured: `{kernel}` takes {own}, not {pinned}.",
    "无法满足 `pin.{field}`：`{kernel}` 使用 {own}，而不是 {pinned}。",
)
_OWN_TILING = Text("its own tiling", "自身的切分方式")
_UNPIN = Text("Remove `pin.{field}`.", "请删除 `pin.{field}`。")
_BEYOND = Text(
    "This needs new code at level `{needed}`, and max_extension is `{allowed}`.",
    "该需求需要 `{needed}` 级别的扩展，而 max_extension 为 `{allowed}`。",
)
_RAISE = Text("Set max_extension to `{needed}`.", "请把 max_extension 设为 `{needed}`。")


class Contest(NamedTuple):
    fitting: list[Case]  # those with the fewest warnings first, then in the table's order
    losers: dict[str, Text]  # why, by kernel

    def verdicts(self, cases: Sequence[Case], chosen: Sequence[Case]) -> list[Verdict]:
        winners = {case.row.kernel for case in chosen}
        return [
            Verdict(row.example, row.kernel, row.kernel in winners, self.losers.get(row.kernel, _SECOND))
            for row, problem, _, _ in cases
            if row.arch == problem.target.arch
        ]


def _lacking(case: Case) -> list[str]:
    row, catalog = case.row, case.catalog
    names = [row.kernel, *(part.choice.partition("<")[0] for part in row.parts)]
    classes = dict.fromkeys(name for name in names if name[0].isupper())
    lacking = [f"`{name}`" for name in classes if not catalog.find(name, arch=row.arch)]
    if not lacking and row.sources and not catalog.find_example(row.example):
        return [f"`{row.example}`"]
    return lacking


def _is_pinned(case: Case, pin: Pin) -> bool:
    policies = [part.choice.partition("<")[0] for part in case.row.parts]
    return (
        pin.example in (None, case.folder.rpartition("/")[2])
        and pin.kernel in (None, case.row.kernel)
        and (pin.policy is None or parse_named(pin.policy).name in policies)
    )


def _refuse_scales(problem: Problem) -> None:
    for role, operand in (("a", problem.a), ("b", problem.b), ("out", problem.out)):
        if operand.scale or operand.ld:
            about = f"{role}.{'scale.per' if operand.scale else 'ld'}"
            raise Refusal(Finding("not-implemented", "error", _PLAIN_ONLY.fill(kind=problem.kind), _DENSE, about=about))


def _refusal(cases: Sequence[Case], here: Sequence[Case], pinned: Sequence[Case]) -> Refusal:
    problem = cases[0].problem
    names = {"kind": problem.kind, "arch": problem.target.arch}
    other = next((c.row for c in cases if c not in here and not errors_in(limits.findings(c))), None)
    elsewhere = other and _ELSEWHERE.fill(arch=other.arch, kernel=other.kernel)
    if not here:
        known = cases[0].catalog.find(cases[0].row.kernel)
        fix, evidence = elsewhere or _ONLY_ON.fill(arch=cases[0].row.arch), (known.place,) if known else ()
        return Refusal(Finding("arch-mismatch", "error", _NO_KERNEL.fill(**names), fix, evidence, "soc"))
    if not pinned:
        fix = _PINNABLE.fill(examples=", ".join(dict.fromkeys(case.row.example for case in here)))
        return Refusal(Finding("not-implemented", "error", _OTHER_PIN.fill(**names), fix, about="pin"))
    # The nearest kernel speaks: one that this catlass merely lacks, or else the one with the fewest objections.
    objections = sorted(((errors_in(limits.findings(case)), case) for case in pinned), key=lambda pair: len(pair[0]))
    errors, nearest = objections[0]
    if errors:
        others = [
            found[0]._replace(message=_ALSO.fill(kernel=case.row.kernel, why=found[0].message))
            for found, case in objections
            if case.row.example != nearest.row.example and found[0].message not in [error.message for error in errors]
        ]
        return Refusal(errors[0]._replace(fix=sentences([errors[0].fix, elsewhere])), *errors[1:], *others)
    message, fix = _LACKS.fill(names=", ".join(_lacking(nearest))), _UPGRADE.fill(example=nearest.row.example)
    return Refusal(Finding("unknown-component", "error", message, fix, about="kind"))


def contest(cases: Sequence[Case], pin: Pin) -> Contest:
    """`cases` are the rows of the problem's kind, on every architecture. Raises Refusal if none fits."""
    problem = cases[0].problem
    _refuse_scales(problem)
    here = [case for case in cases if case.row.arch == problem.target.arch]
    pinned = [case for case in here if _is_pinned(case, pin)]
    fitting, losers = [], {}
    for case in here:
        found = [finding for finding in limits.findings(case) if finding.severity != "note"]
        if lacking := _lacking(case):
            losers[case.row.kernel] = _LACKS.fill(names=", ".join(lacking))
        elif errors := errors_in(found):
            losers[case.row.kernel] = errors[0].message
        elif case not in pinned:
            losers[case.row.kernel] = _NOT_PINNED
        else:
            fitting.append((found, case))
    if not fitting:
        raise _refusal(cases, here, pinned)
    fitting.sort(key=lambda entry: len(entry[0]))
    losers |= {case.row.kernel: found[0].message for found, case in fitting if len(found) > len(fitting[0][0])}
    return Contest([case for _, case in fitting], losers)


def check_pin(pin: Pin, choice: Choice) -> None:
    """These kernels' tiles are fixed or derived, so a pin can only agree with them."""
    policy = parse_named(pin.policy) if pin.policy else None
    is_spelt_out = policy and choice.policy and policy.args and policy.name == choice.policy.name
    wanted: dict[str, object] = {
        "policy": policy if is_spelt_out else None,
        "l1": pin.l1,
        "l0": pin.l0,
        "swizzle": pin.swizzle,
    }
    wanted["splitk"] = pin.splitk if pin.splitk != 1 else None
    for field, pinned in wanted.items():
        if pinned and pinned != (own := getattr(choice, field)):
            message = _UNPINNABLE.fill(field=field, kernel=choice.kernel, own=own or _OWN_TILING, pinned=pinned)
            raise Refusal(Finding("not-implemented", "error", message, _UNPIN.fill(field=field), about=f"pin.{field}"))


def check_extension(request: Request, needed: Extension, why: Text, evidence: tuple[str, ...]) -> None:
    if EXTENSIONS.index(needed) > EXTENSIONS.index(request.max_extension):
        message = sentences([_BEYOND.fill(needed=needed, allowed=request.max_extension), why])
        raise Refusal(Finding("max-extension", "error", message, _RAISE.fill(needed=needed), evidence, "max_extension"))
