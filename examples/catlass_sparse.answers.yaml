# An int8 weight pruned to two of every four elements.
op_name: catlass_sparse
soc: Ascend910B3
kind: sparse
a: {dtype: int8, layout: row}
b: {dtype: int8, layout: col}
out: {dtype: int32}
structure: {sparsity: "2:4"}
shape: {m: 1024, n: 4096, k: 4096}
