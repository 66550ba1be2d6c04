"""The attention rows, applied to a problem."""

from pathlib import Path
from typing import TYPE_CHECKING

from catdesign.core.geometry import MAX_DIMENSION
from catdesign.core.problem import Problem
from catdesign.rules.own_tiling.rows import Case, Row, read_rows

if TYPE_CHECKING:
    from catdesign.catalog.catalog import Catalog

_FILES = {"attention": ("atlas_a2", "ascend950"), "mla": ("mla",)}
_USUAL_PAGE = 128


def rows(kind: str) -> list[Row]:
    folder = Path(__file__).parent
    return [row for name in _FILES[kind] for row in read_rows(folder / f"{name}.yaml", folder / "common.yaml")]


def _values(problem: Problem) -> dict[str, int]:
    sizes, dims = problem.attention, problem.dims
    if sizes is None:
        return {}
    lengths_vary = dims["batch"].high != 1 and not (dims["q_len"].is_fixed and dims["kv_len"].is_fixed)
    return {
        **{name: getattr(sizes, name) for name in ("heads", "kv_heads", "qk_dim", "v_dim", "rope_dim")},
        **({"pages": sizes.max_pages} if sizes.max_pages else {}),
        "has_pool": bool(sizes.max_pages),
        "paged": bool(sizes.page),
        "page": sizes.page or _USUAL_PAGE,
        "causal": int(sizes.mask == "causal"),
        "most_q": dims["q_len"].high or MAX_DIMENSION,
        "lengths_vary": lengths_vary,
        "most_pages": 2**32 // (_USUAL_PAGE * sizes.kv_heads * sizes.qk_dim),
    }


def cases(problem: Problem, catalog: "Catalog", may_split: bool = True) -> list[Case]:
    """Of every architecture. `may_split`: a sequence's keys may be summed in pieces."""
    values = _values(problem) | {"may_split": may_split}
    return [Case(row, problem, catalog, {**row.facts, **values}) for row in rows(problem.kind)]
