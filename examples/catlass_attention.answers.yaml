# Decode attention with grouped queries over a paged KV cache.
op_name: catlass_attention
soc: Ascend910B3
kind: attention
qkv: {dtype: bf16}
attention: {heads: 64, kv_heads: 8, qk_dim: 128, v_dim: 128, page: 128, max_pages: 2048, mask: none}
out: {dtype: bf16}
shape: {batch: 16, q_len: 1, kv_len: 8192}
