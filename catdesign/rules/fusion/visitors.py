"""Ascend950 visitor graphs: every step of a program that is not a host scalar becomes one node."""

from typing import TYPE_CHECKING, NamedTuple

from catdesign.core.choice import Choice, Step
from catdesign.core.design import Table
from catdesign.core.dtypes import DType
from catdesign.core.formula import PRODUCT
from catdesign.core.problem import Problem
from catdesign.core.text import Text, sentences
from catdesign.rules.fusion import stages, ub
from catdesign.rules.fusion.listing import Shapes, operands, operation, shapes_in
from catdesign.rules.fusion.routes import Job, Route

if TYPE_CHECKING:
    from catdesign.catalog.catalog import Catalog

COLUMN_BROADCAST = "VisitorColumnBroadcast"  # the project's own
STORE = "VisitorAuxStore"
_LOADS = {"MN": "VisitorAuxLoad", "N": "VisitorRowBroadcast", "M": COLUMN_BROADCAST}
_FUNCTIONS = {"relu": "Relu", "leaky_relu": "LeakyRelu", "sigmoid": "Sigmoid", "silu": "Silu"}

_GRAPH = Text(
    "A graph of {count} nodes computes `{formula}` in {dtype}; its last node stores the output.",
    "由 {count} 个节点组成的 EVG 图以 {dtype} 计算 `{formula}`，最后一个节点写出结果。",
)
_NO_COLUMN_NODE = Text(
    "No stock node broadcasts a length-M vector, so one node is new.",
    "没有现成节点能广播长度为 M 的向量，因此新增一个节点。",
)
_SPLIT_M = Text("The store into UB uses `SPLIT_M`.", "写入 UB 时使用 `SPLIT_M`。")
_OUTPUT_POINTER = Text(
    "Give the output pointer to `VisitorAuxStore`: the kernel's own C pointer is not used.",
    "输出地址须传给 `VisitorAuxStore`：Kernel 自身的 C 地址不会被使用。",
)
_HOST_PARAMS = Text(
    "The graph's Params have constructors without a device qualifier; confirm that the op_kernel entry can build them.",
    "EVG 图的 Params 构造函数没有 device 限定符；请确认能在 op_kernel 入口中构造。",
)


class GraphNode(NamedTuple):
    step: Step
    name: str
    operation: str | None  # of a VisitorCompute

    def __str__(self) -> str:
        arguments = {"VisitorCast": f"{self.step.rounding}", "VisitorCompute": self.operation}.get(self.name)
        return f"{self.name}<{arguments}>" if arguments else self.name


def _node(step: Step, shapes: Shapes) -> GraphNode:
    if step.op == "load":
        return GraphNode(step, "VisitorAccLoad" if step.args == ("acc",) else _LOADS[shapes[step.result]], None)
    if step.op == "cast":
        return GraphNode(step, "VisitorCast", None)
    return GraphNode(step, "VisitorCompute", operation(step, shapes))


def nodes(problem: Problem, steps: tuple[Step, ...]) -> list[GraphNode]:
    shapes = shapes_in(problem, steps)
    return [_node(step, shapes) for step in steps if shapes[step.result] != "scalar"]


def has_part(catalog: "Catalog", name: str) -> bool:
    return any(found.header.startswith("epilogue/fusion/") for found in catalog.find_all(name))


def graph_steps(job: Job, c: DType, work: DType | None = None) -> tuple[Step, ...]:
    native = frozenset(function for function, name in _FUNCTIONS.items() if has_part(job.catalog, name))
    return job.steps(c, work=work, native=native)


def visitor(job: Job) -> Route:
    c = job.accumulator
    if job.formula == PRODUCT and c.is_integer == job.out.is_integer:
        raise job.cannot()
    steps = graph_steps(job, c)
    graph = nodes(job.problem, steps)
    classes = tuple(dict.fromkeys([*(node.name for node in graph), STORE, _joiner(graph)]))
    for name in (*classes, *(node.operation for node in graph)):
        if name and name != COLUMN_BROADCAST and not has_part(job.catalog, name):
            message = Text("This catlass has no visitor part `{name}`.", "当前 catlass 没有 EVG 组件 `{name}`。")
            raise job.refuse("unknown-component", message.fill(name=name), Text("Use a newer one.", "请升级 catlass。"))
    custom = COLUMN_BROADCAST in classes
    epilogue = job.epilogue(steps, tiles=tuple(name for name in classes if name != COLUMN_BROADCAST), custom=custom)
    if ub.longest_visitor_length(job.problem, Choice(epilogue=epilogue, dtype_c=c)) < ub.BLOCK:
        message = Text("The graph has more nodes than UB has room for.", "EVG 图的节点过多，UB 放不下。")
        raise job.refuse("visitor-ub", message, Text("Shorten the formula.", "请简化公式。"), 124)
    work = DType.INT32 if job.out.is_integer else DType.FP32
    reason = _GRAPH.fill(count=len(graph) + 1, formula=job.shown, dtype=work)
    if job.policy.args == ("true",):
        reason = sentences([reason, _SPLIT_M])
    route = Route(c, epilogue, reason, host_checks=(_OUTPUT_POINTER,), assumptions=(_HOST_PARAMS,))
    if custom:
        return route._replace(
            reason=sentences([reason, _NO_COLUMN_NODE]), level="tile", new_part="node", cause="tile-contract"
        )
    return route


def _joiner(graph: list[GraphNode]) -> str:
    """A tree cannot use one node's result twice."""
    results = {node.step.result for node in graph}
    uses = [arg for node in graph if node.step.op != "load" for arg in node.step.args if arg in results]
    return "TreeVisitor" if len(uses) == len(set(uses)) else "TopologicalVisitor"


def node_table(problem: Problem, choice: Choice, steps: tuple[Step, ...]) -> Table:
    by_result = {node.step.result: node for node in nodes(problem, steps)}
    used = {slot.name for slot in ub.slots(problem, choice)}
    on_host = Text("{op} on the host", "Host 侧 {op}")
    rows: list[tuple[Text | str, ...]] = [
        (
            step.result,
            str(by_result[step.result]) if step.result in by_result else on_host.fill(op=step.op),
            operands(step),
            step.dtype.cpp,
            str(step.dtype.bits // 8 * (step.result in used)),
        )
        for step in steps
    ]
    rows.append(("out", STORE, steps[-1].result, steps[-1].dtype.cpp, "0"))
    form = "UB" if stages.reads_from_ub(choice) else "GM"
    title = Text("Visitor graph ({joiner}, {form} form)", "EVG 节点表（{joiner}，{form} 通路）")
    columns = (
        Text("Result", "结果"),
        Text("Node", "节点"),
        Text("Operands", "操作数"),
        Text("Result type", "结果类型"),
    )
    size = Text("UB bytes for each element", "每元素 UB 字节数")
    return Table(title.fill(joiner=_joiner(list(by_result.values())), form=form), (*columns, size), tuple(rows))
