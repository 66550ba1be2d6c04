"""A kernel's time: its launch, the slowest core's rounds, and the passes before and after them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from catdesign.core.layouts import Layout
from catdesign.sim.latency import hardware as hw
from catdesign.sim.latency.constants import Calibration, Constants, constants_for
from catdesign.sim.latency.hardware import us_per_byte
from catdesign.sim.latency.memory import ROW_COPY_US, Stream, copies_of, misalignment, stored_bytes, streams
from catdesign.sim.latency.points import Points, Values, pieces, resolve
from catdesign.sim.latency.rounds import Rounds, Work, slowest_core, tile_grid
from catdesign.sim.latency.vector import (
    Stage,
    cast_cycles,
    epilogue_stage,
    output_bytes,
    pair_us,
    pass_us,
    second_pass_stage,
)
from catdesign.sim.plan import Plan

# Of the dense product's multiplications, the share that these kinds need.
_NEEDED_MACS = {"sparse": 0.5, "trmm": 0.5}
# Example 102 charges 1 us for waking one vector core and 8 us for waking all.
_LEAST_VECTOR_START = 1 / 8
# A prologue casts, shifts and scales each element; a K group's product is cast, scaled twice and added.
_PROLOGUE_OPERATIONS = 1.5
_K_GROUP_OPERATIONS = 4
_USUAL_K_GROUP = 128


class Estimate(NamedTuple):
    """`time_us` has the shape of the broadcast points, and the rest broadcasts to it.

    The pipes MTE2, MTE1, Cube, FixPipe and Vector are the slowest core's busy times, and overlap. Launch, Padding,
    Reduction and Second pass come before or after them. A pipe that the plan does not use is left out.
    """

    time_us: Values
    pipes_us: Mapping[str, Values]
    roofline_us: Values


class _Task(NamedTuple):
    time_us: Values  # from one task to the next
    ends_us: Values  # not hidden when no task follows
    pipes_us: dict[str, Values]


class _Output(NamedTuple):
    """Costs for one element of a tile of C."""

    store_us: Values
    hbm_bytes: Values
    stage: Stage | None


def estimate(plan: Plan, points: Points, calibration: Calibration | None = None) -> Estimate:
    return estimate_with(plan, points, constants_for(plan.problem.target.arch, calibration))


def estimate_with(plan: Plan, points: Points, c: Constants) -> Estimate:
    """The constants may be arrays too, which is how they are fitted."""
    p, chip = resolve(plan, points), plan.problem.target.chip
    time_us, pipes_us = _on_vector_cores(plan, p, c) if plan.flow.engine == "vector" else _on_cube_cores(plan, p, c)
    second = second_pass_stage(plan)
    if second:
        elements = p.m * p.n * p.batch
        moved, cold = elements * (second.read_bytes + second.written_bytes), elements * second.input_bytes
        pipes_us["Second pass"] = c.launch_us + pass_us(chip, moved, cold, elements * second.cycles, c)
        time_us = time_us + pipes_us["Second pass"]
    bound = np.maximum(*roofline_parts(plan, p))
    time_us = np.maximum(time_us, bound)
    shape = np.broadcast(time_us, *p).shape
    return Estimate(time_us if time_us.shape == shape else np.broadcast_to(time_us, shape), pipes_us, bound)


def roofline_parts(plan: Plan, p: Points) -> tuple[Values, Values]:
    """The times of the multiplications at the peak rate, and of each tensor crossing HBM once."""
    problem, chip = plan.problem, plan.problem.target.chip
    outputs = p.m * p.n * p.batch
    rate = hw.macs_per_us(chip, max(plan.cube_a, plan.cube_b, key=lambda dtype: dtype.bits)) * chip.cube_cores
    element_bits = problem.out.dtype.bits + sum(extra.dtype.bits for extra in problem.inputs if extra.shape == "MN")
    if "swiglu" in (node.op for node in problem.formula.walk()):
        element_bits -= problem.out.dtype.bits // 2
    moved = _operand_bytes(plan, p, "a") + _operand_bytes(plan, p, "b") + outputs * (element_bits / 8)
    return outputs * p.k * (_NEEDED_MACS.get(problem.kind, 1) / rate), moved * us_per_byte(chip.hbm_gbps)


def _operand_bytes(plan: Plan, p: Points, name: str) -> Values:
    operand, outer = (plan.problem.a, p.m) if name == "a" else (plan.problem.b, p.n)
    halved = plan.problem.kind in ("trmm", "symm") or (plan.problem.kind, name) == ("sparse", "b")
    return outer * p.k * (copies_of(operand, p) * stored_bytes(plan, operand) * (0.5 if halved else 1))


def _on_vector_cores(plan: Plan, p: Points, c: Constants) -> tuple[Values, dict[str, Values]]:
    chip = plan.problem.target.chip
    cores = hw.VECTOR_CORES_PER_CUBE * chip.cube_cores
    tasks = pieces(p.m, p.m1) * pieces(p.n, p.n1) * p.batch
    imbalance = pieces(tasks, cores) * cores / tasks
    outputs = p.m * p.n * p.batch
    inputs = _operand_bytes(plan, p, "a") + _operand_bytes(plan, p, "b")
    moved = inputs + outputs * output_bytes(plan)
    vector = pair_us(chip, moved, 2 * cast_cycles(outputs * p.k), c) * imbalance / chip.cube_cores
    mte2 = pass_us(chip, moved, inputs, 0, c)
    return c.launch_us + np.maximum(vector, mte2), {"Launch": c.launch_us, "MTE2": mte2, "Vector": vector}


def _on_cube_cores(plan: Plan, p: Points, c: Constants) -> tuple[Values, dict[str, Values]]:
    flow, cores = plan.flow, plan.problem.target.chip.cube_cores
    grid = tile_grid(flow.schedule, p)
    work = slowest_core(flow.schedule, p, grid, cores)
    count = work.full.count
    a, b = streams(plan, p, grid, count + 1, c)
    output = _output(plan, p, c, partial=flow.schedule in ("splitk", "single_core_splitk"))
    full = _task(plan, p, work.full, a, b, output, c)
    if flow.schedule in ("tail_splitk", "streamk"):
        output = _output(plan, p, c, partial=work.slices > 1)
    last = _task(plan, p, work.last, a, b, output, c)

    serial = _passes(plan, p, work, c)
    launch = c.launch_us if flow.schedule == "one_round" else c.launch_us + c.loop_setup_us
    if flow.shape_lists:
        launch = launch + c.shape_list_us
    if serial:
        launch = launch + c.vector_start_us
    elif "Vector" in last.pipes_us:
        used = np.where(count > 0, 1, work.last.active / cores)
        launch = launch + c.vector_start_us * (_LEAST_VECTOR_START + (1 - _LEAST_VECTOR_START) * used)
    serial["Launch"] = launch
    time_us = count * full.time_us + last.time_us + last.ends_us + sum(serial.values())
    return time_us, {name: count * full.pipes_us[name] + busy for name, busy in last.pipes_us.items()} | serial


def _output(plan: Plan, p: Points, c: Constants, partial: Values) -> _Output:
    """`partial`: the cube stores unfinished sums, as wide as the accumulator."""
    problem, chip = plan.problem, plan.problem.target.chip
    stage = epilogue_stage(plan)
    size = plan.dtype_c.bits / 8
    size = size + partial * (hw.ACCUMULATOR_BYTES - size)
    store_us = size * us_per_byte(c.store_gbps)
    if stage is None or plan.flow.handover == "workspace":
        stride = p.m if problem.out.layout is Layout.COL else p.n
        loss = misalignment(chip, np.maximum(stride, problem.out.ld or 0) * size)
        store_us = store_us * (1 + loss)
    written = size
    if stage:
        written = stage.written_bytes + (size if plan.flow.handover == "workspace" else 0)
    # Results stay in L2 until it is full.
    evicted = np.maximum(written - chip.l2_bytes / (p.m * p.n * p.batch), 0)
    return _Output(store_us, evicted + (stage.input_bytes if stage else 0), stage)


def _task(plan: Plan, p: Points, r: Rounds, a: Stream, b: Stream, output: _Output, c: Constants) -> _Task:
    flow, chip = plan.flow, plan.problem.target.chip
    steps = 1.0 if flow.single_k_step else pieces(r.k, p.k1)
    area = r.m * r.n

    a_elements, b_elements = r.m * r.k * a.loads, r.n * r.k * b.loads
    own = a_elements * a.core_us + b_elements * b.core_us + steps * (c.copy_us * (a.loads + b.loads))
    l2 = (a_elements * a.bytes + b_elements * b.bytes) * us_per_byte(c.l2_gbps)
    hbm_us = us_per_byte(chip.hbm_gbps * c.hbm_share)
    hbm = (a_elements * a.hbm_bytes + b_elements * b.hbm_bytes + area * output.hbm_bytes) * hbm_us
    mte2 = np.maximum(own, np.maximum(l2, hbm) * r.active)

    cube, mte1, mmads = _inner_pipes(plan, p, r, steps)
    issue = mmads * (c.mmad_cycles / chip.clock_mhz)
    slowest = np.maximum(cube, mte1)
    if min(flow.l0a_stages, flow.l0b_stages) > 1:
        compute = np.maximum(slowest, issue) + (cube + mte1 - slowest) / mmads
    else:
        compute = cube + mte1 + issue

    store = area * output.store_us
    k_group = _k_group(plan)
    stores = steps if flow.schedule == "single_core_splitk" else pieces(r.k, k_group) if k_group else 1.0
    fixpipe = store * stores
    if flow.l0c_stages > 1:
        compute, last_store = np.maximum(compute, fixpipe), store
    else:
        # With one accumulator the cube waits for the store. The unit flag starts the store within the last step.
        last_store = store - np.minimum(store, cube / mmads) if flow.unit_flag else store
        compute = compute + last_store * stores

    longer = np.maximum(mte2, compute)
    shorter = mte2 + compute - longer
    # A buffer with a single stage cannot be filled while it is read.
    single = _single_stage_share(plan, a_elements, b_elements)
    loss = c.overlap_loss + (1 - c.overlap_loss) * single
    # The first load and the last product have nothing to overlap with.
    fill = shorter * (1 - loss) / steps
    time_us = longer + shorter * loss + issue * ISSUE_SHARE
    ends_us = last_store if flow.l0c_stages > 1 else np.minimum(longer - compute, last_store) * (1 - 1 / steps)
    ends_us = ends_us + fill
    if not flow.preload:
        time_us = time_us + fill * REFILL
        ends_us = ends_us - fill * REFILL

    pipes_us = {"MTE2": mte2, "MTE1": mte1, "Cube": cube, "FixPipe": fixpipe}
    vector = _vector_beside_cube(plan, r, output.stage, stores, steps, c)
    if vector is not None:
        pipes_us["Vector"], exposed = vector
        ends_us = ends_us + np.minimum(exposed, time_us)
        time_us = np.maximum(time_us, pipes_us["Vector"])
    return _Task(time_us, ends_us, pipes_us)


ISSUE_SHARE = 0.3
REFILL = 0.3


def _inner_pipes(plan: Plan, p: Points, r: Rounds, steps: Values) -> tuple[Values, Values, Values]:
    """One task's time on the cube and on MTE1, and its number of L0 steps."""
    chip = plan.problem.target.chip
    widest = max(plan.cube_a, plan.cube_b, key=lambda dtype: dtype.bits)
    k_unit = hw.FRACTAL_ROW_BYTES * 8 // widest.bits
    m, n = pieces(r.m, hw.FRACTAL_ROWS) * hw.FRACTAL_ROWS, pieces(r.n, hw.FRACTAL_ROWS) * hw.FRACTAL_ROWS
    k = pieces(r.k, k_unit) * k_unit
    m_parts, n_parts = pieces(m, p.m0), pieces(n, p.n0)
    k_parts = (steps - 1) * pieces(p.k1, p.k0) + pieces(r.k - (steps - 1) * p.k1, p.k0)
    cube = m * n * k * (_NEEDED_MACS.get(plan.problem.kind, 1) / hw.macs_per_us(chip, widest))
    a_us = plan.cube_a.bits / 8 / (hw.L0A_BYTES_PER_CYCLE * chip.clock_mhz)
    b_us = plan.cube_b.bits / 8 / (hw.hardware_of(chip).l0b_bytes_per_cycle * chip.clock_mhz)
    return cube, k * (m * n_parts * a_us + n * m_parts * b_us), m_parts * n_parts * k_parts


def _single_stage_share(plan: Plan, a_elements: Values, b_elements: Values) -> Values:
    flow = plan.flow
    a_single, b_single = flow.l1a_stages == 1 and flow.resident_a == "no", flow.l1b_stages == 1
    if a_single == b_single or flow.single_k_step:
        return float(a_single and b_single)
    return (a_elements if a_single else b_elements) / (a_elements + b_elements)


def _k_group(plan: Plan) -> int | None:
    if plan.flow.scaling != "k_step":
        return None
    scales = (plan.problem.a.scale, plan.problem.b.scale)
    return min((scale.size for scale in scales if scale and scale.size), default=_USUAL_K_GROUP)


def _vector_beside_cube(
    plan: Plan, r: Rounds, stage: Stage | None, stores: Values, steps: Values, c: Constants
) -> tuple[Values, Values] | None:
    """The vector cores' time for one task, and the part of it that the cube cannot hide at the start or the end."""
    problem, flow, chip = plan.problem, plan.flow, plan.problem.target.chip
    parts = []
    if stage and flow.schedule != "splitk":
        after = r.m * r.n * pair_us(chip, stage.read_bytes + stage.written_bytes, stage.cycles, c)
        parts.append((after, after))
    if flow.scaling == "k_step":
        one = r.m * r.n * pair_us(chip, 0, cast_cycles(_K_GROUP_OPERATIONS), c)
        parts.append((one * stores, one))
    if flow.scaling == "prologue":
        for extent, operand, widened in ((r.m, problem.a, plan.cube_a), (r.n, problem.b, plan.cube_b)):
            if widened.bits > operand.dtype.bits:
                moved = (operand.dtype.bits + widened.bits) / 8
                before = extent * r.k * pair_us(chip, moved, cast_cycles(_PROLOGUE_OPERATIONS), c)
                parts.append((before, before / steps))
    return (sum(busy for busy, _ in parts), sum(exposed for _, exposed in parts)) if parts else None


def _passes(plan: Plan, p: Points, work: Work, c: Constants) -> dict[str, Values]:
    """The passes that the cube waits for, or that wait for it."""
    chip, schedule = plan.problem.target.chip, plan.flow.schedule
    passes = {}
    if plan.padded:
        size = sum(_operand_bytes(plan, p, name) for name in plan.padded)
        passes["Padding"] = pass_us(chip, 2 * size, size, 0, c)
    if schedule in ("splitk", "tail_splitk", "streamk", "single_core_splitk"):
        partial = p.m * p.n * p.batch if schedule == "single_core_splitk" else work.partial_elements
        results = partial / work.slices
        moved, cycles = partial * hw.ACCUMULATOR_BYTES + results * output_bytes(plan), cast_cycles(partial)
        stage = epilogue_stage(plan) if schedule == "splitk" else None
        if stage:
            moved, cycles = moved + results * 2 * stage.read_bytes, cycles + results * stage.cycles
        # Each core fetches the slices of its share one after another.
        passes["Reduction"] = pass_us(chip, moved, 0, cycles, c) + work.slices * ROW_COPY_US
    return passes
