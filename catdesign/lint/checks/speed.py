"""A note on a tile that the latency model rates much slower than another."""

from collections.abc import Iterator

from catdesign.core.findings import Finding
from catdesign.core.geometry import Tile
from catdesign.lint.codes import SLOW_TILE
from catdesign.lint.reporting import note
from catdesign.lint.subjects import Case
from catdesign.rules.planning import block_spec

MUCH_SLOWER = 1.5
# The usual tiles of catlass's examples, with K in bytes: M, N, the L1 depth and the L0 depth.
_RIVALS = (
    (128, 256, 512, 128),
    (256, 128, 512, 128),
    (128, 128, 512, 256),
    (256, 256, 256, 128),
    (64, 128, 1024, 256),
    (16, 256, 512, 128),
)
# From this area on, a tile is within a small factor of the best for all but tiny shapes.
_AMPLE_AREA = 128 * 128


def speed_findings(case: Case) -> Iterator[Finding]:
    subject = case.subject
    problem, choice, spec = subject.problem, subject.choice, block_spec(subject.problem, subject.choice)
    spans = [problem.dims.get(name) for name in "mnk"]
    if not (spec and subject.kernel and subject.judgement and problem.kind == "matmul") or subject.unknown & set("mnk"):
        return
    plan = subject.plan
    if (
        plan.flow.schedule != "identity"
        or plan.flow.engine != "cube"
        or plan.flow.single_k_step
        or plan.flow.resident_a != "no"
        or choice.epilogue
    ):
        return
    if plan.l1.m * plan.l1.n >= _AMPLE_AREA and plan.l1.k * plan.cube_a.bits >= 2048:
        return
    import numpy as np

    from catdesign.sim.latency import Points, estimate

    depth = 8 / plan.cube_a.bits
    rivals = [(Tile(m, n, int(k1 * depth)), Tile(m, n, int(k0 * depth))) for m, n, k1, k0 in _RIVALS]
    limits = subject.catalog.limits.block(spec)
    pairs = [(plan.l1, plan.l0), *(pair for pair in rivals if limits.judge(*pair).compiles)]
    m, n, k = np.array([[span.low, span.high or max(span.low, 8192)] for span in spans if span])
    m1, n1, k1, m0, n0, k0 = np.array([(*l1, *l0) for l1, l0 in pairs]).T[:, :, None]
    times = estimate(plan, Points(m, n, k, 1, m1, n1, k1, m0, n0, k0)).time_us
    ratios = (times[0] / times).min(axis=1)
    if ratios.max() >= MUCH_SLOWER:
        l1, l0 = pairs[int(ratios.argmax())]
        message = f"On these shapes, {plan.l1} is estimated to take {ratios.max():.1f} times as long as {l1} / {l0}."
        yield note(SLOW_TILE, case.branch.facts["l1"].said.line, message)
