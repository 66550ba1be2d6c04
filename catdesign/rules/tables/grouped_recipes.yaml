# The recipes of the kernels in grouped.yaml.

recipes:
  - &slice_m_recipe
    example: 02_grouped_matmul_slice_m
    arch: AtlasA2
    kind: grouped
    kernel: GroupedMatmulSliceM
    policy: MmadAtlasA2PreloadAsync
    settings:
      - &wide
        PRELOAD_STAGES: 1
        L1_STAGES: 2
        L0A_STAGES: 4
        L0B_STAGES: 2
        L0C_STAGES: 1
        ENABLE_UNIT_FLAG: not integer
        ENABLE_SHUFFLE_K: integer or not fixed_sum_order
      - &tall {<<: *wide, L0A_STAGES: 2, L0B_STAGES: 4}
    scheduler: GemmIdentityBlockSwizzle
    relu_copy: ReluTileCopy
    when: &totals_of_m {group.axis: [m], group.list: [cumsum]}
    forms:
      - [fp16, fp16 | row col zN nZ, fp16 bf16 fp32]
      - [bf16, bf16 | row col zN nZ, fp16 bf16 fp32]
      - [fp32, fp32 | row col zN nZ, fp16 bf16 fp32]
      - [int8, int8 | row col zN nZ, int32]
    reason: &each_expert
      - Each group of rows has its own B, as in the forward pass of a mixture of experts; one launch serves them all.
      - 每组行对应各自的 B，即 MoE 前向的形式；一次下发完成所有分组。
  - <<: *slice_m_recipe
    example: 05_grouped_matmul_slice_k
    kernel: GroupedMatmulSliceK
    settings: [*wide]
    when: &totals_of_k {group.axis: [k], group.list: [cumsum]}
    forms:
      - [fp16 | col, fp16, fp16 bf16 fp32]
      - [bf16 | col, bf16, fp16 bf16 fp32]
      - [fp32 | col, fp32, fp16 bf16 fp32]
      - [int8 | col, int8, int32]
    reason:
      - Each slice of K gives its own M x N result, as in the weight gradient of a mixture of experts.
      - K 的每一段得到各自的 M x N 结果，即 MoE 权重梯度的形式。
  - &free
    <<: *slice_m_recipe
    example: 08_grouped_matmul
    kernel: GroupedMatmul
    settings: [*wide]
    when: {group.axis: [free], group.list: [null]}
    forms:
      - [fp16 | row col, fp16 | row col, fp16 bf16 fp32]
      - [bf16 | row col, bf16 | row col, fp16 bf16 fp32]
      - [fp32 | row col, fp32 | row col, fp16 bf16 fp32]
      - [int8 | row col, int8 | row col, int32]
    reason: ["Every group has its own M, N and K; one launch serves them all.", 每组的 M、N、K 各不相同，一次下发完成所有分组。]
  - <<: *free
    example: 16_group_gemm
    kernel: KernelGroupGemm
    policy: GemmAtlasA2
    settings: [{ENABLE_UNIT_FLAG: 1, ENABLE_SHUFFLE_K: not fixed_sum_order, ENABLE_ABBA: not fixed_sum_order}]
    scheduler: null
    relu_copy: null
    swizzle: 1x0
    epilogue: EpilogueAtlasA2Gemm
    forms:
      - [fp16 | row col, fp16 | row col, fp16 bf16 fp32]
      - [bf16 | row col, bf16 | row col, fp16 bf16 fp32]
      - [fp32 | row col, fp32 | row col, fp16 bf16 fp32]
    effort: 6
    reason: [Computes alpha x product + beta x X for groups of free shapes., 对 Shape 各异的分组计算 alpha x 矩阵乘结果 + beta x X。]
  - &w8a8
    <<: *slice_m_recipe
    example: 10_grouped_matmul_slice_m_per_token_dequant
    kernel: GroupedMatmulSliceMPerTokenDequantMultiStageWorkspace
    policy: MmadAtlasA2PreloadAsyncWithCallback
    settings: [{<<: *wide, L0A_STAGES: 2}]
    relu_copy: null
    epilogue: EpilogueAtlasA2PerTokenDequant
    variable: true
    forms: [[int8 | row | token fp32 fp16 bf16, int8 | row col zN nZ | channel fp32 fp16 bf16, fp16 bf16]]
    reason: [W8A8 for groups of rows; its workspace does not grow with the shape., 按 M 分组的 W8A8，Workspace 不随 Shape 增长。]
  - &w8a8_whole
    <<: *w8a8
    example: 07_grouped_matmul_slice_m_per_token_dequant_moe
    kernel: GroupedMatmulSliceMPerTokenDequant
    policy: MmadAtlasA2PreloadAsync
    settings: [*tall]
    suits: 0
    suits_text: [It does the same work with a workspace the size of the output., 计算过程相同，但需要与输出同样大小的 Workspace。]
    effort: 1
    reason: [W8A8 for groups of rows; the whole product passes through the workspace., 按 M 分组的 W8A8，完整的矩阵乘结果经 Workspace 中转。]
  - <<: *w8a8_whole
    example: 11_grouped_matmul_slice_k_per_token_dequant
    kernel: GroupedMatmulSliceKPerTokenDequant
    when: *totals_of_k
    forms: [[int8 | col | token fp32 fp16 bf16, int8 | row | channel fp32 fp16 bf16, fp16 bf16]]
    suits: 1
    suits_text: null
    reason: [W8A8 for slices of K; each gives its own result with its own scales., 按 K 分组的 W8A8，每组有各自的结果和 scale。]

  - &slice_m_950
    example: 60_ascend950_grouped_matmul_slice_m
    arch: Ascend950
    kind: grouped
    kernel: GroupedMatmulSliceMTla
    policy: MmadPingpong
    settings: [{ENABLE_UNIT_FLAG: 1}]
    scheduler: GemmIdentityBlockSwizzle
    tile_copy: PackedTileCopyTla
    relu_copy: PackedTileCopyTla
    when: *totals_of_m
    forms:
      - [fp16 | row col, fp16 | row col zN nZ, fp16 bf16 fp32]
      - [bf16 | row col, bf16 | row col zN nZ, fp16 bf16 fp32]
      - [fp32 | row col, fp32 | row col zN nZ, fp16 bf16 fp32]
      - [int8 | row col, int8 | row col zN nZ, int32]
      - [fp8_e4m3 fp8_e5m2 | row col, fp8_e4m3 fp8_e5m2 | row col, fp16 bf16 fp32]
    reason: *each_expert
  - <<: *slice_m_950
    example: 80_grouped_matmul_slice_m_gelu
    kernel: GroupedMatmulSliceMGelu
    policy: MmadPreloadAsyncWithCallbackL0CToUB
    settings:
      - PRELOAD_STAGES: 1
        L1A_STAGES: 2
        L1B_STAGES: 2
        L0A_STAGES: 2
        L0B_STAGES: 2
        L0C_STAGES: 1
        ENABLE_UNIT_FLAG: 1
        ENABLE_SHUFFLE_K: 0
        ENABLE_L1_RESIDENT: 1
    tile_copy: PackedTileCopyTlaToUB<SPLIT_M>
    relu_copy: null
    epilogue: EpilogueElemWiseNoSourceFromUB
    retile: false
    forms:
      - [fp16, fp16 | row col, fp16 bf16 fp32]
      - [bf16, bf16 | row col, fp16 bf16 fp32]
    effort: 2
    reason:
      - Applies an activation to groups of rows; tiles reach the vector cores through UB, so no workspace is needed.
      - 按 M 分组并融合激活；基本块经 UB 交给 AIV，不需要 Workspace。
  - &w8a8_950
    <<: *slice_m_950
    example: 47_ascend950_grouped_matmul_slice_m_per_token_dequant
    kernel: GroupedMatmulSliceMPerTokenTla
    scheduler: BlockSchedulerAswt
    swizzle: 1x0
    tile_copy: PackedTileCopyTlaToUB<SPLIT_M>
    relu_copy: null
    epilogue: EpilogueAscend950PerTokenDequantTla
    forms: [[int8 | row | token fp32 fp16 bf16, int8 | row | channel fp32 fp16 bf16, fp16 bf16 fp32]]
    reason:
      - W8A8 for groups of rows; tiles reach the vector cores through UB, so no workspace is needed.
      - 按 M 分组的 W8A8；基本块经 UB 交给 AIV，不需要 Workspace。
  - &at_store
    <<: *w8a8_950
    example: 48_ascend950_grouped_matmul_slice_m_per_tensor_per_channel_dequant
    kernel: GroupedMatmulSliceMFixpipeDequantTla
    policy: MmadDequant
    tile_copy: PackedTileCopyTla<PER_TENSOR>
    epilogue: null
    forms: [[int8 | row | none tensor fp32, int8 | row col nZ | tensor fp32, fp16 bf16]]
    reason: ["FixPipe applies the scale as it stores, so no vector core is needed.", scale 由 FixPipe 在写出时随路相乘，不需要 AIV。]
  - <<: *at_store
    tile_copy: PackedTileCopyTla<PER_CHANNEL>
    forms: [[int8, int8 | row col nZ | channel uint64, fp16 bf16]]
  - &mx
    <<: *slice_m_950
    example: 55_ascend950_mx_grouped_matmul_slice_m
    kernel: GroupedMxMatmulSliceMTla
    policy: MmadMx
    settings: [{ENABLE_UNIT_FLAG: 1, L1_SCALE_FACTOR_K: 16, L0C_STAGES: 1, ENABLE_L1_RESIDENT: 1}]
    tile_copy: PackedMxTileCopyTla
    relu_copy: PackedMxTileCopyTla
    when: {group.axis: [m], group.list: [counts]}
    forms:
      - [fp8_e4m3 fp8_e5m2 | row | mx e8m0, fp8_e4m3 fp8_e5m2 | col row | mx e8m0, bf16 fp16 fp32]
      - [fp4_e2m1 fp4_e1m2 | row | mx e8m0, fp4_e2m1 fp4_e1m2 | col row | mx e8m0, bf16 fp16 fp32]
    reason: [MX experts for groups of rows; the cube applies the scales itself., 按 M 分组的 MX 量化专家，scale 由 Cube 直接处理。]
  - <<: *mx
    kernel: GroupedMxMatmulSliceMAswtTla
    scheduler: GemmGroupedAswtTailSplitSwizzle
    swizzle: 1x0
    effort: 1
    reason:
      - MX experts for groups of rows; the tiles of the last round are split to fill the cores.
      - 按 M 分组的 MX 量化专家；尾轮的基本块再切分以用满各核。
  - <<: *mx
    policy: MmadMxPreload
    settings: [{PRELOAD_STAGES: 1, ENABLE_UNIT_FLAG: 1, L1_SCALE_FACTOR_K: 16}]
    retile: false
    suits: 0
    effort: 2
  - <<: *mx
    example: 74_ascend950_weight_quant_a8w4_grouped_mx_matmul
    kernel: A8W4GroupedMxMatmul
    policy: MmadA8W4Mx
    settings:
      - {ENABLE_UNIT_FLAG: 1, ENABLE_L1_RESIDENT: 0, L1_SCALE_FACTOR_K: 16, L0C_STAGES: 1, L1A_STAGES: 2, L1B_STAGES: 2}
    tile_copy: PackedMxA8W4TileCopyTla<PER_TENSOR>
    relu_copy: null
    retile: false
    forms: [[fp8_e4m3 | row | mx e8m0, fp4_e2m1 | w4nZ col | mx e8m0, fp16 bf16 fp32]]
    reason:
      - fp4 experts for groups of fp8 rows; the vector cores widen B to fp8, and the cube applies the MX scales.
      - 按 M 分组的 fp8 激活加 fp4 专家权重；由 AIV 把 B 转换为 fp8，MX scale 由 Cube 处理。
