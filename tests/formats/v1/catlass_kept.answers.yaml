# Answers for `catdesign new --answers`. Edit them freely; an edited file is never replaced unasked.
# catdesign:answers format=1 digest=6300cd7a646cca3e
format_version: 1
op_name: catlass_kept
soc: 910B3
a: {dtype: fp16, layout: row}
b: {dtype: fp16, layout: col}
out: {dtype: fp16}
formula: a @ b + bias
inputs:
  bias: {shape: N, dtype: fp16}
shape: {m: 512, n: 256, k: 1k}
calibration: latency_profile.json
