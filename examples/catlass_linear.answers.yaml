# A linear layer for decode and prefill. Its design is in generated/.
op_name: catlass_linear
description: The projection of a transformer block.
scenario: LLM inference; decode has a few tokens, prefill thousands.
soc: Ascend910B3
a: {dtype: bf16, layout: row}
b: {dtype: bf16, layout: col} # the weight is stored [N, K]
out: {dtype: bf16}
shape: {m: 1..8192, n: 4096, k: 4096}
typical: [{m: 1}, {m: 2048}]
