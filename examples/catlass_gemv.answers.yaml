# A matrix times a vector.
op_name: catlass_gemv
soc: Ascend910B3
a: {dtype: fp32, layout: row}
b: {dtype: fp32, layout: row}
out: {dtype: fp32}
shape: {m: 4096, n: 1, k: 4096}
