# Q times K transposed, for 64 heads at once.
op_name: catlass_batched
soc: Ascend910B3
kind: batched
a: {dtype: fp16, layout: row}
b: {dtype: fp16, layout: col}
out: {dtype: fp16}
shape: {batch: 64, m: 1024, n: 1024, k: 128}
