# The experts of an MoE layer. Tokens are sorted by expert, and a cumulative list says where each expert's rows end.
op_name: catlass_moe
soc: Ascend910B3
kind: grouped
a: {dtype: bf16, layout: row}
b: {dtype: bf16, layout: col}
out: {dtype: bf16}
group: {count: 32, axis: m, list: cumsum, dtype: int64}
shape: {m: 1..16384, n: 2048, k: 7168}
