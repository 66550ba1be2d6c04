# No stock kernel on Atlas A2 has both a bias and an activation, so the design holds a contract for new code.
op_name: catlass_matmul_bias_gelu
lang: zh
description: FFN 的第一层：矩阵乘、偏置与 GELU 融合。
soc: Ascend910B3
a: {dtype: fp16, layout: row}
b: {dtype: fp16, layout: row}
out: {dtype: fp16}
formula: gelu_tanh(a @ b + bias)
inputs: {bias: {shape: N, dtype: fp16}}
shape: {m: 2048, n: 4096, k: 1024}
