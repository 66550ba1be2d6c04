# Grouped matmul. Facts are from the headers and examples of catlass v1.6.3.

kernels:
  GroupedMatmul:
    call: plain
    schedulers: [GemmIdentityBlockSwizzle]
    flow: {shape_lists: true}
