"""Flash attention, chunked prefill and MLA: kernels that live in examples and are ported."""
