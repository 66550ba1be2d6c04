"""Plans written out by hand, so that the model is tested apart from the rule tables."""

import numpy as np

from catdesign.core.geometry import Swizzle, parse_tile
from catdesign.sim.latency import Points, estimate
from catdesign.sim.plan import Dataflow, Plan
from tests.builders import problem

PINGPONG = Dataflow(unit_flag=True)
PRELOAD = PINGPONG._replace(preload=True, shuffle_k=True)
SMALL = Dataflow("one_round", 1, 1, single_k_step=True)
SPLIT_K = PINGPONG._replace(schedule="splitk")


def plan(job=None, flow=PINGPONG, l1="128x256x256", l0="128x256x64", **more):
    job = job or problem()
    tiles = parse_tile(l1), parse_tile(l0)
    plain = Plan(job, flow, job.target.chip.family.buffers, *tiles, job.a.dtype, job.b.dtype, job.out.dtype)
    return plain._replace(**{"swizzle": Swizzle(3, 1), **more})


def time_us(plan, m, n, k, **more):
    return float(estimate(plan, Points(m, n, k, **more)).time_us)


def best_us(plan, m, n, k):
    """The least time over tiles that fit the buffers twice, and over split factors."""
    edges, depths = [*range(16, 257, 16), 320, 384, 512], 2 ** np.arange(4, 11)
    m1, n1, k1, k0 = (axis.ravel() for axis in np.meshgrid(edges, edges, depths, depths))
    both, buffers = plan.cube_a.bits // 4, plan.buffers
    fits = (k0 <= k1) & ((m1 + n1) * k1 * both <= buffers.l1) & (m1 * n1 * 4 <= buffers.l0c)
    fits &= np.maximum(m1, n1) * k0 * both <= buffers.l0a
    if plan.flow.single_k_step:
        fits &= (k1 >= k) & (np.ceil(m / m1) * np.ceil(n / n1) <= plan.problem.target.chip.cube_cores)
    m1, n1, k1, k0 = m1[fits], n1[fits], k1[fits], k0[fits]
    splits = np.array([2, 4, 8, 16, 20, 32])[:, None] if plan.flow.schedule == "splitk" else 1
    return estimate(plan, Points(m, n, k, 1, m1, n1, k1, m1, n1, k0, splits)).time_us.min()
