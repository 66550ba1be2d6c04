# A W8A8 linear layer: int8 activations scaled per token, and an int8 weight in NZ scaled per channel.
op_name: catlass_w8a8
soc: Ascend910B3
a: {dtype: int8, layout: row, scale: {per: token, dtype: fp32}}
b: {dtype: int8, layout: zN, scale: {per: channel, dtype: fp32}}
out: {dtype: bf16}
shape: {m: 1..4096, n: 5120, k: 5120}
