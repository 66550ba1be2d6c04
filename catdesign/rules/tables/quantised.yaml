# Quantised matmul. Facts are from the headers and examples of catlass v1.6.3.

policies:
  MmadFullLoadA:
    calls: [tla_full_load]
    block: BlockMmadTla
    flow: {resident_a: first_half}
    reason: [Keeps all of K of an A tile in L1 while B streams past., A 的整条 K 常驻 L1，仅 B 流水搬入。]
