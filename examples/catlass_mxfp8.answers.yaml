# An MXFP8 product: both operands carry an e8m0 scale for every 32 elements along K.
op_name: catlass_mxfp8
soc: Ascend950
a: {dtype: fp8_e4m3, layout: row, scale: {per: mx, dtype: e8m0}}
b: {dtype: fp8_e4m3, layout: col, scale: {per: mx, dtype: e8m0}}
out: {dtype: bf16}
shape: {m: 2048, n: 8192, k: 4096}
