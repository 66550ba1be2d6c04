# One operator for two dtypes and both weight layouts, right on every Ascend950 chip.
op_name: catlass_matmul
soc: Ascend950
a: {dtype: [fp16, bf16], layout: row}
b: {dtype: [fp16, bf16], layout: [row, col]}
out: {dtype: [fp16, bf16]}
shape: {m: 4096, n: 4096, k: 4096}
