# Decode with multi-head latent attention: all heads share one 512-wide latent and 64 RoPE dimensions.
op_name: catlass_mla
soc: Ascend910B3
kind: mla
qkv: {dtype: bf16}
attention: {heads: 32, kv_heads: 1, qk_dim: 512, v_dim: 512, rope_dim: 64, page: 128, mask: none}
out: {dtype: bf16}
shape: {batch: 32, q_len: 1, kv_len: 4096}
