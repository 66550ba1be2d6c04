"""The designer of attention and MLA."""

from collections.abc import Iterator, Sequence
from itertools import chain, product

from catdesign.catalog.catalog import Catalog
from catdesign.core.choice import Epilogue, parse_named
from catdesign.core.design import Attribute, Branch, Contract, Design, Probe, Table, Verdict
from catdesign.core.dtypes import DType
from catdesign.core.geometry import Tile, parse_tile, round_up
from catdesign.core.problem import Attention, Problem, Request, Shape
from catdesign.core.text import Text, neutral
from catdesign.rules.attention import facts, work
from catdesign.rules.own_tiling import assembly, limits
from catdesign.rules.own_tiling.choosing import check_extension, contest
from catdesign.rules.own_tiling.rows import Case

_NOMINAL = {"batch": 8, "q_len": 1, "kv_len": 4096}
# Past this many sequences more, a choice by batch size and tokens per core only repeats.
_BATCH_PERIOD = 64
_MOST_MLA_TOKENS = 4
_SUMMARIES = {
    "attention": Text(
        "Inference attention on {soc}, in {dtypes}: {heads} query heads on {kv_heads} KV heads, {cache}.",
        "{soc} 上的推理 Attention，数据类型 {dtypes}：{heads} 个 Query Head、{kv_heads} 个 KV Head，{cache}。",
    ),
    "mla": Text(
        "Multi-head latent attention for decode on {soc}, in {dtypes}: {heads} heads, {cache}.",
        "{soc} 上用于 Decode 的 MLA，数据类型 {dtypes}：{heads} 个 Head，{cache}。",
    ),
}
_PAGED = Text("over pages of {page} keys", "KV Cache 每页 {page} 个 Token")
_UNPAGED = Text("over a cache without pages", "KV Cache 不分页")
_MEANINGS = {
    "heads": Text("Query heads.", "Query 的 Head 数。"),
    "kv_heads": Text("Key and value heads.", "Key 和 Value 的 Head 数。"),
    "qk_dim": Text("The size of a Q or K head.", "Q、K 的 Head 维度。"),
    "v_dim": Text("The size of a V head.", "V 的 Head 维度。"),
    "rope_dim": Text("The size of the rotary part.", "RoPE 部分的维度。"),
    "page": Text("Keys in a page; none for a cache without pages.", "每页的 Token 数；none 表示不分页。"),
    "max_pages": Text("The most that `pages` can be.", "`pages` 的上限。"),
    "mask": Text("Which keys a query sees.", "掩码类型。"),
}
_SCALE = Text("The factor on the scores; by default 1 / sqrt({size}).", "Score 的缩放系数，默认为 1 / sqrt({size})。")
_KV_LEN = Text("The keys of every sequence, which no shape gives.", "每个序列的 KV 长度；无法从 Shape 得到。")
_IN_EXAMPLE = Text("`{kernel}` lives in an example, not in the library.", "`{kernel}` 位于样例目录中，不属于库本身。")
_OTHER_SHAPES = Text("The example's tiling takes it for other shapes.", "样例的 Tiling 在其他 Shape 下才选用它。")
_FILES = Text("What to take from the example", "从样例中取用的内容")
_FILE_COLUMNS = (Text("File", "样例文件"), Text("Becomes", "移植为"), Text("What it holds", "内容"))
_KEY_TAIL = Text("A last page and a last softmax step that are not full.", "最后一页和最后一步 Softmax 均不满。")
_ROW_TAIL = Text("A task with a single query token left over.", "最后一个任务只剩一个 Query Token。")
_PROMPT = Text("A first prompt: the mask starts at key 0.", "首段 Prompt：掩码从第 0 个 Key 开始。")


def _batches(problem: Problem) -> range:
    span = problem.dims["batch"]
    return range(span.low, assembly.within(span.low + _BATCH_PERIOD, span) + 1)


def _is_reached(case: Case) -> bool:
    """Whether some call meets the row's condition. The sequences of a call may differ in length."""
    problem = case.problem
    q = problem.dims["q_len"]
    return any(
        case.with_values(tokens=tokens).value(case.row.condition, {"batch": batch, "cores": cores})
        for batch, cores in product(_batches(problem), problem.target.core_counts)
        for tokens in range(batch * q.low, batch * assembly.within(_MOST_MLA_TOKENS, q) + 1)
    )


def _chosen(fitting: Sequence[Case], request: Request) -> list[Case]:
    """Rows with conditions share the shapes. One that is left alone takes them all."""
    sharing = [case for case in fitting if case.row.condition != "1" and _is_reached(case)]
    if len(sharing) > 1 and request.max_branches > 1 and not request.fixed_sum_order:
        return sharing
    alone = (sharing or fitting)[0]
    return [alone._replace(row=alone.row._replace(condition="1"))]


def _telling_shape(case: Case) -> Shape | None:
    """None if the timed chip sends no batch of equal lengths to this kernel."""
    usual = list(assembly.usual_shapes(case.problem, _NOMINAL))
    others = ({**shape, "batch": batch} for shape in usual for batch in reversed(_batches(case.problem)))
    return next((shape for shape in chain(usual, others) if limits.admits(case, shape)), None)


def _tails(case: Case, shape: Shape) -> Iterator[Probe]:
    dims, step = case.problem.dims, max(case.values["kv_block"], case.values["page"])
    q = round_up(dims["q_len"].low, 128) + 1
    yield Probe({**shape, "q_len": dims["q_len"].low, "kv_len": round_up(dims["kv_len"].low, step) + 1}, _KEY_TAIL)
    yield Probe({**shape, "q_len": q}, _ROW_TAIL)
    if case.values["causal"]:
        yield Probe({**shape, "kv_len": shape["q_len"]}, _PROMPT)


def _mathematics(problem: Problem, sizes: Attention) -> str:
    if problem.kind == "mla":
        return "out = softmax(scale * (query @ key^T + query_rope @ key_rope^T)) @ key"
    scores = "scale * query @ key^T"
    return f"out = softmax({f'causal({scores})' if sizes.mask == 'causal' else scores}) @ value"


def _contract(case: Case, sizes: Attention) -> Contract:
    sources = case.row.sources
    files = tuple((neutral(f"`{name}`"), neutral(f"`{target}`"), what) for name, target, what in sources)
    return Contract(
        level="port",
        name=case.row.kernel,
        mathematics=_mathematics(case.problem, sizes),
        start_from=f"{case.folder}/{sources[0][0]}",
        differences=tuple(case.notes(case.row.differences)),
        files=tuple(target for _, target, _ in sources),
        tables=(Table(_FILES, _FILE_COLUMNS, files),),
    )


def _tile(spelling: str) -> Tile:
    return parse_tile(spelling.replace("Int<", "").replace(">", "").partition("<")[2])


def _branch(case: Case, variant: int, sizes: Attention) -> Branch:
    shape = _telling_shape(case)
    made = assembly.branch(case, variant, shape, {}, _tails(case, shape) if shape else ())
    chosen = {part.role: part.choice for part in made.parts}
    choice = made.choice._replace(
        l1=_tile(chosen["L1TileShape"]),
        l0=_tile(chosen["L0TileShape"]),
        dtype_c=DType.FP32,
        tile_copy=chosen.get("TileCopy"),
        epilogue=Epilogue(parse_named(chosen["BlockEpilogue (softmax)"])),
    )
    return made._replace(
        choice=choice,
        timing=work.timing(case, sizes, shape) if shape else None,
        load=work.load(case, shape) if shape else None,
        trial=work.trial(case, sizes),
        contracts=(_contract(case, sizes),),
    )


def _attributes(case: Case, sizes: Attention) -> Iterator[Attribute]:
    size = sizes.qk_dim + sizes.rope_dim
    yield Attribute("scale", "float", float(f"{size**-0.5:.9g}"), _SCALE.fill(size=size))
    if sizes.page and not case.values["ragged"]:
        yield Attribute("kv_len", "int", None, _KV_LEN)


def design(request: Request, catalog: Catalog) -> Design:
    first = request.variants[0]
    sizes = first.attention
    assert sizes is not None
    made: list[tuple[Case, Branch]] = []
    verdicts: list[Verdict] = []
    for variant, problem in enumerate(request.variants):
        cases = facts.cases(problem, catalog, may_split=not request.fixed_sum_order)
        result = contest(cases, request.pin)
        chosen = _chosen(result.fitting, request)
        kernel = catalog.find(chosen[0].row.kernel, arch=problem.target.arch)
        check_extension(request, "port", _IN_EXAMPLE.fill(**chosen[0].words), (kernel.place,) if kernel else ())
        result.losers.update({case.row.kernel: _OTHER_SHAPES for case in result.fitting if case.row.condition != "1"})
        made += [(case, _branch(case, variant, sizes)) for case in chosen]
        verdicts += result.verdicts(cases, chosen)
    by_variant = list({each.variant: case for case, each in made}.values())
    stated = {name: text for name, text in _MEANINGS.items() if getattr(sizes, name) or name == "page"}
    return assembly.design(request, made, verdicts)._replace(
        summary=_SUMMARIES[first.kind].fill(
            soc=first.target.name,
            dtypes=" / ".join(str(problem.a.dtype) for problem in request.variants),
            cache=_PAGED.fill(page=sizes.page) if sizes.page else _UNPAGED,
            heads=sizes.heads,
            kv_heads=sizes.kv_heads,
        ),
        mathematics=_mathematics(first, sizes),
        tensors=tuple(assembly.tensors(by_variant)),
        attributes=tuple(_attributes(by_variant[0], sizes)),
        dimension_map=assembly.fixed_sizes("attention", sizes._asdict() | {"page": sizes.page or "none"}, stated),
    )
