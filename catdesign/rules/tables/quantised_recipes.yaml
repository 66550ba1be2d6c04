# The recipes of the kernels in quantised.yaml.

recipes:
  - &w8a8_recipe
    example: 12_quant_matmul
    arch: AtlasA2
    kernel: QuantMatmulMultiStageWorkspace
    policy: MmadAtlasA2PreloadAsyncWithCallback
    settings:
      - {PRELOAD_STAGES: 1, L1_STAGES: 2, L0A_STAGES: 2, L0B_STAGES: 2, L0C_STAGES: 1, ENABLE_UNIT_FLAG: 0, ENABLE_SHUFFLE_K: 1}
    scheduler: GemmIdentityBlockSwizzle
    epilogue: EpilogueAtlasA2PerTokenDequant
    variable: true
    forms: [[int8 | row col zN nZ | token fp32 fp16 bf16, int8 | row col zN nZ | channel fp32 fp16 bf16, fp16 bf16]]
    reason:
      - The general W8A8 kernel; the vector cores scale one tile while the cube computes the next.
      - 通用的 W8A8 Kernel；AIV 反量化当前基本块的同时，AIC 计算下一个。
  - &w8a8_tla
    <<: *w8a8_recipe
    example: 42_quant_optimized_matmul_tla
    kernel: QuantOptimizedMatmulTla
    policy: MmadAtlasA2Preload
    settings: [{ENABLE_UNIT_FLAG: 0, ENABLE_SHUFFLE_K: 1}]
    tile_copy: PaddingPackedTileCopyTla
    epilogue: EpilogueAtlasA2PerTokenDequantTla
    variable: false
    forms: [[int8 | row col | token fp32 fp16 bf16, int8 | row col | channel fp32 fp16 bf16, fp16 bf16 fp32]]
    effort: 2
    reason:
      - W8A8 that can first repack an operand whose rows are slow to read, and can write fp32.
      - W8A8，可先对读取效率低的输入做 Padding 重排，也可输出 fp32。
  - <<: *w8a8_tla
    example: 44_quant_matmul_full_loadA_tla
    kernel: QuantMatmulFullLoadATla
    policy: MmadFullLoadA
    settings: [{ENABLE_UNIT_FLAG: 0, ENABLE_SHUFFLE_K: 1}]
    scheduler: GemmIdentityBlockSwizzleL1FullLoad
    swizzle: 1x0
    tile_copy: PackedTileCopyTla
    suits: n >= 512 * cores and n >= 8 * m
    suits_text: [It pays only when N is so wide that each core reuses A., 仅当 N 足够大、每个核都能复用 A 时才有收益。]
    reason: [W8A8 with a short K and a wide N; each core loads A once., W8A8，K 较短而 N 较大，每个核只需载入一次 A。]
  - <<: *w8a8_tla
    example: 52_quant_multi_core_splitk_matmul_tla
    kernel: QuantMultiCoreSplitkMatmulTla
    policy: MmadPingpong
    settings: [{ENABLE_UNIT_FLAG: 0}]
    scheduler: SplitkGemmIdentityBlockSwizzle
    tile_copy: PackedTileCopyTla
    forms: [[int8 | row col zN nZ | token fp32 fp16 bf16, int8 | row col zN nZ | channel fp32 fp16 bf16, fp16 bf16 fp32]]
    suits: 2 * large_tiles <= cores and k > 2048
    suits_text: [It pays only with few tiles and a long K., 仅当基本块少且 K 较长时才有收益。]
    effort: 1
    reason: [W8A8 with too few tiles for the cores; slices of K fill them., W8A8 的基本块太少，切 K 后才能用满各核。]
  - <<: *w8a8_recipe
    example: 103_dynamic_optimized_quant_matmul_per_token_basic
    kernel: DynamicW8A8MatmulPerTokenPerChannelDequant
    policy: MmadAtlasA2DynamicPreloadAsyncWithCallback
    scheduler: DynamicGemmIdentityBlockSwizzle
    swizzle: 1x0
    variable: false
    tiles: [128x256x256, 128x256x64]
    forms: [[int8 | row col | token fp32, int8 | row col | channel fp32, fp16]]
    suits: 0
    suits_text: [Compiled tiles cover the range with less scalar work., 编译期切块即可覆盖该范围，标量开销更小。]
    effort: 3
    reason: [One compiled W8A8 kernel serves every tile; host tiling picks it., 一份 W8A8 Kernel 支持任意切块，由 Host Tiling 在运行时选择。]
  - &w8a16
    example: 30_w8a16_matmul
    arch: AtlasA2
    kernel: W8A16Matmul
    policy: MmadAtlasA2PingPongWithPrologue
    settings: [{ENABLE_UNIT_FLAG: 1}]
    scheduler: GemmIdentityBlockSwizzle
    tile_copy: TileCopyWithPrologue
    former_copy: TileCopyWithProligue
    retile: false
    forms: [[fp16 | row col, int8 | row col | tensor none fp16 zero_point, fp16]]
    reason:
      - The one kernel for fp16 activations with int8 weights; the vector cores dequantise B for the cube.
      - 唯一支持 fp16 激活加 int8 权重的 Kernel；由 AIV 反量化 B 后交给 Cube。
  - <<: *w8a16
    example: 32_w4a8_matmul
    kernel: W4A8Matmul
    settings: [{ENABLE_UNIT_FLAG: 0}]
    tile_copy: TileCopyWithPrologueDeqPerTensor
    former_copy: null
    forms: [[int8 | row col | none tensor fp32 fp16, int4 | row col | tensor none fp32 fp16, fp16]]
    reason:
      - The one kernel for int8 activations with int4 weights; the vector cores widen B, and FixPipe applies the scale.
      - 唯一支持 int8 激活加 int4 权重的 Kernel；由 AIV 扩展 B 的位宽，FixPipe 随路乘以 scale。
  - <<: *w8a16
    example: 29_a2_fp8_e4m3_matmul
    kernel: FP8Matmul
    policy: MmadAtlasA2PingpongSliceKWithPrologue
    dtype_c: fp32
    forms: [[fp8_e4m3 | row col | none tensor fp16, fp8_e4m3 | row col | none tensor fp16, fp16]]
    reason:
      - Atlas A2 has no fp8 cube, so both operands are widened to fp16. That saves memory, not time.
      - Atlas A2 的 Cube 不支持 fp8，两个输入都先转换为 fp16；节省的是显存，而不是耗时。
  - <<: *w8a8_recipe
    example: 38_w4a4_matmul_per_token_per_channel_dequant
    kernel: W4A4MatmulPerTokenPerChannelDequant
    policy: MmadAtlasA2W4A4MatmulPerTokenPerChannelDequant
    tile_copy: QuantTileCopy<PER_CHANNEL>
    epilogue: EpilogueAtlasA2W4A4PerTokenPerChannelDequant
    variable: false
    retile: false
    forms: [[int4 | row | token fp32, int4 | zN nZ | channel uint64, bf16]]
    reason: [The one kernel for int4 operands; the cube multiplies them as they are., 唯一支持 int4 输入的 Kernel；Cube 直接以 int4 计算。]

  - &full_dequant
    example: 57_ascend950_matmul_full_dequant
    arch: Ascend950
    kernel: KernelMatmulDequant
    policy: MmadPingpong
    settings: [{ENABLE_UNIT_FLAG: 1}]
    scheduler: BlockSchedulerAswt
    swizzle: 1x0
    tile_copy: PackedTileCopyTlaToUB<SPLIT_M>
    epilogue: BlockEpilogueDequant
    forms: [[int8 | row | token tensor none fp32, int8 | row | channel tensor fp32 fp16 bf16, fp16 bf16 fp32]]
    reason:
      - The W8A8 kernel of Ascend950; tiles reach the vector cores through UB, so no workspace is needed.
      - Ascend950 的 W8A8 Kernel；基本块经 UB 交给 AIV，不需要 Workspace。
  - <<: *full_dequant
    example: 51_ascend950_quant_matmul_per_group_per_block_tla
    kernel: QuantMatmulPerGroupPerBlockTla
    policy: MmadPingpongPertile
    settings: [{ENABLE_UNIT_FLAG: 0}]
    epilogue: BlockEpiloguePertile
    retile: false
    forms:
      - [int8 | row | group fp32 128, int8 | row col | block fp32 128, fp16 bf16 fp32]
      - [fp8_e4m3 fp8_e5m2 | row | group fp32 128, fp8_e4m3 fp8_e5m2 | row col | block fp32 128, fp16 bf16 fp32]
    reason: [The one kernel for scales that change along K every 128 values., 唯一支持 scale 沿 K 每 128 个元素变化的 Kernel。]
  - &mxfp8
    example: 53_ascend950_fp8_mx_matmul
    arch: Ascend950
    kernel: MxMatmulTla
    policy: MmadMx
    settings: [{ENABLE_UNIT_FLAG: 1, L1_SCALE_FACTOR_K: 16}]
    scheduler: GemmIdentityBlockSwizzle
    tile_copy: PackedMxTileCopyTla
    relu_copy: PackedMxTileCopyTla
    forms: [&fp8_form [fp8_e4m3 fp8_e5m2 | row col | mx e8m0, fp8_e4m3 fp8_e5m2 | col row | mx e8m0, fp32 fp16 bf16]]
    reason:
      - The cube applies MX scales itself, so no vector core and no workspace are needed.
      - MX scale 由 Cube 直接处理，不需要 AIV 和 Workspace。
  - <<: *mxfp8
    scheduler: BlockSchedulerAswt
    swizzle: 1x0
    effort: 1
  - <<: *mxfp8
    example: 54_ascend950_fp4_mx_matmul
    forms: [&fp4_form [fp4_e2m1 fp4_e1m2 | row col | mx e8m0, fp4_e2m1 fp4_e1m2 | col row | mx e8m0, fp32 fp16 bf16]]
  - <<: *mxfp8
    example: 58_ascend950_fp8_mx_batch_matmul
    kind: batched
    kernel: MxBatchedMatmulTla
    forms: [*fp8_form, *fp4_form]
    reason: [Spreads the tiles of every batch over the cores; the cube applies the MX scales., 把所有 batch 的基本块分给各核，MX scale 由 Cube 直接处理。]
  - &a8w4
    <<: *mxfp8
    example: 59_ascend950_a8w4_mx_matmul
    kernel: A8W4MxMatmul
    policy: MmadA8W4Mx
    settings:
      - {ENABLE_UNIT_FLAG: 1, ENABLE_L1_RESIDENT: 0, L1_SCALE_FACTOR_K: 16, L0C_STAGES: 1, L1A_STAGES: 2, L1B_STAGES: 2}
    tile_copy: PackedMxA8W4TileCopyTla<PER_TENSOR>
    relu_copy: null
    retile: false
    forms: [[fp8_e4m3 | row | mx e8m0, fp4_e2m1 | col | mx e8m0, fp32 fp16 bf16]]
    reason:
      - For fp8 activations with fp4 weights; the vector cores widen B to fp8, and the cube applies the MX scales.
      - 用于 fp8 激活加 fp4 权重；由 AIV 把 B 转换为 fp8，MX scale 由 Cube 处理。
  - <<: *a8w4
    tiles: [256x256x256, 256x256x128]
    effort: 1
    reason:
      - For fp8 activations with fp4 weights, which the vector cores widen. The tile is that of example 74, which runs the same block.
      - 用于 fp8 激活加 fp4 权重，由 AIV 转换权重；切块取自使用同一 Block 的样例 74。
  - example: 62_ascend950_broadcast_matmul_perblock_quant
    arch: Ascend950
    kind: batched
    kernel: BroadcastMatmulPerblockQuantTla
    policy: MmadPingpong
    settings: [{ENABLE_UNIT_FLAG: 1, ENABLE_L1_RESIDENT: 1}]
    scheduler: GemmIdentityBlockSwizzle
    swizzle: 3x1
    tile_copy: PackedTileCopyTlaToUB
    epilogue: EpilogueAscend950PerBlockQuantTla
    when: {b.batch_stride: [0]}
    retile: false
    forms: [[bf16, bf16, fp8_e4m3 | row | block fp32]]
    reason: [The one kernel that quantises its output; the shared B stays in L1., 唯一对输出做量化的 Kernel；共用的 B 常驻 L1。]
