"""A small library in catlass's shape, written for these tests."""

import json

from catdesign.catalog.cpp.sources import Sources
from catdesign.catalog.limits import LimitBook
from catdesign.catalog.limits.lowering import Lowering
from catdesign.catalog.model import BlockSpec
from catdesign.core.choice import parse_named
from catdesign.core.dtypes import parse_dtype
from catdesign.core.geometry import Tile
from catdesign.core.layouts import parse_layout

ARCHS = {"AtlasA2": 2201, "Ascend950": 3510}
BASICS = "include/catlass/basics.hpp"
POLICIES = "include/catlass/gemm/dispatch_policy.hpp"
HUB = "include/catlass/gemm/block/block_mmad.hpp"
RING = "include/catlass/gemm/block/ring.hpp"
WIDE = "include/catlass/gemm/block/wide.hpp"
EPILOGUE = "include/catlass/epilogue/block/block_epilogue.hpp"
HEADERS = {
    BASICS: """
template <class... Any> constexpr bool DEPENDENT_FALSE = false;
template <uint32_t BY, class T> constexpr T Steps(T size) { static_assert(BY != 0); return (size + BY - 1) / BY; }
namespace Catlass {
namespace Arch {
struct AtlasA2 { static constexpr uint32_t L1_SIZE = 512 * 1024, L0B_SIZE = 1 << 16, UB_SIZE = 0x30000; };
struct Ascend950 { static constexpr uint32_t L1_SIZE = 512 * 1024, L0B_SIZE = 1 << 17; };
}
namespace layout { struct RowMajor {}; struct ColumnMajor {}; struct zN {}; struct VectorLayout {}; }
template <uint32_t M_, uint32_t N_, uint32_t K_> struct GemmShape { static constexpr uint32_t M = M_, N = N_, K = K_; };
namespace Gemm {
template <class E, class L> struct GemmType { using Element = E; using Layout = L; };
template <class A, class B> struct Sum { static_assert(DEPENDENT_FALSE<A>, "secret words"); };
template <> struct Sum<half, half> { using Type = float; };
template <> struct Sum<float, float> { using Type = float; };
template <> struct Sum<int8_t, int8_t> { using Type = int32_t; };
namespace Tile {
template <class Operand> struct Load { static_assert(DEPENDENT_FALSE<Operand>); };
template <class E> struct Load<GemmType<E, layout::RowMajor>> { void operator()(AscendC::GlobalTensor<E> from) {} };
template <class E> struct Load<GemmType<E, layout::ColumnMajor>> { void operator()(AscendC::GlobalTensor<E> from) {} };
template <> struct Load<GemmType<int8_t, layout::ColumnMajor>> { static_assert(false); };
template <class ArchTag, class AType, class BType> struct TileCopy { using A = Load<AType>; using B = Load<BType>; };
template <class ArchTag, class AType, class BType> struct ScaledTileCopy : TileCopy<ArchTag, AType, BType> {
    using Scale = float;
};
}}}
""",
    POLICIES: """
#include "catlass/basics.hpp"
namespace Catlass::Gemm {
template <class Tag> struct Base { using ArchTag = Tag; };
template <class ArchTag_, bool ENABLE_UNIT_FLAG_ = false, uint32_t STAGES_ = 2> struct Ring : Base<ArchTag_> {
    static constexpr uint32_t STAGES = STAGES_, EVENTS = 2 * STAGES_;
    static_assert(!ENABLE_UNIT_FLAG_ || STAGES < 3, "secret words");
};
template <uint32_t DEPTH_> struct Wide : Base<Arch::AtlasA2> {};
struct Promised : Base<Arch::AtlasA2> {};
}
""",
    HUB: """
#include "catlass/gemm/dispatch_policy.hpp"
namespace Catlass::Gemm::Block {
template <class DispatchPolicy, class L1TileShape, class L0TileShape, class AType, class BType, class CType,
          class BiasType = void, class TileCopy = Tile::TileCopy<typename DispatchPolicy::ArchTag, AType, BType>,
          class Enable = void>
struct BlockMmad { static_assert(DEPENDENT_FALSE<DispatchPolicy>); };
}
#include "ring.hpp"
#if CATLASS_ARCH == 2201
#include "wide.hpp"
#endif
""",
    RING: """namespace Catlass::Gemm::Block {
template <class P> struct IsRing : std::false_type {};
template <class Tag, bool U, uint32_t S> struct IsRing<Ring<Tag, U, S>> : std::true_type {};
template <class P, class L1TileShape, class L0TileShape, class AType, class BType, class CType, class BiasType,
          class TileCopy>
struct BlockMmad<P, L1TileShape, L0TileShape, AType, BType, CType, BiasType, TileCopy,
                 std::enable_if_t<IsRing<P>::value>> {
    using L1 = L1TileShape;
    using L0 = L0TileShape;
    using A = typename AType::Element;
    using B = typename BType::Element;
    using Accumulator = typename Sum<A, B>::Type;
    static constexpr uint32_t STAGE = (L1::M * sizeof(A) + L1::N * sizeof(B)) * L1::K;
    static constexpr uint32_t NEVER_USED = P::NOT_THERE;
    static_assert(STAGE * P::STAGES <= P::ArchTag::L1_SIZE, "secret words");
    static_assert(P::STAGES * L0::K * L0::N * sizeof(B) <= P::ArchTag::L0B_SIZE);
    static_assert(L1::M == L0::M && L1::N == L0::N && L0::K * sizeof(A) % 32 == 0);
    static_assert(P::EVENTS <= 8, "out of event ids");
    // more assertions
    void operator()(AscendC::GlobalTensor<A> const &a, AscendC::GlobalTensor<B> const &b) {
        if constexpr (!std::is_void_v<BiasType>) {
            static_assert(L0::N * sizeof(typename BiasType::Element) <= 512);
        }
        for (uint32_t i = 0; i < 4; i++) { uint32_t steps = Steps<L0::K>(i); loadA(a); }
        loadB(b);
    }
    typename TileCopy::A loadA;
    typename TileCopy::B loadB;
};
}""",
    WIDE: """namespace Catlass::Gemm::Block {
template <uint32_t D, class L1TileShape, class L0TileShape, class AType, class BType, class CType, class BiasType,
          class TileCopy>
struct BlockMmad<Wide<D>, L1TileShape, L0TileShape, AType, BType, CType, BiasType, TileCopy> {
    using Scale = typename TileCopy::Scale;
    using Room = std::conditional_t<(L1TileShape::M > 64), GemmShape<1, 1, 128>, GemmShape<1, 1, 256>>;
    static_assert(L1TileShape::K * D <= Room::K);
};
}""",
    EPILOGUE: """
#include "catlass/basics.hpp"
namespace Catlass::Epilogue {
struct EpilogueElemWise { using ArchTag = Arch::AtlasA2; };
namespace Tile {
template <class ArchTag, uint32_t COMPUTE_LENGTH_> struct TileElemWiseBare {};
}
namespace Block {
template <class DispatchPolicy, class... Rest> class BlockEpilogue { static_assert(DEPENDENT_FALSE<DispatchPolicy>); };
template <class CType, class DType, class TileElemWiseEpilogue>
class BlockEpilogue<EpilogueElemWise, CType, DType, TileElemWiseEpilogue> {
    static_assert(std::is_same_v<typename CType::Element, float>);
    using D = typename DType::Element;
    static_assert(TileElemWiseEpilogue::COMPUTE_LENGTH * (8 + sizeof(D)) <= Arch::AtlasA2::UB_SIZE);
};
}}
""",
}


def lowered(headers):
    """As the cache holds it."""
    return json.dumps({arch: Lowering(Sources(headers), arch, npu).section() for arch, npu in ARCHS.items()})


def book_of(headers):
    sections = json.loads(lowered(headers))
    return LimitBook(sections, lambda arch, _: sections[arch])


def edited(path, old, new):
    assert old in HEADERS[path]
    return book_of({**HEADERS, path: HEADERS[path].replace(old, new)})


def spec(policy="Ring<AtlasA2>", a="fp16 row", b=None, c="fp16 row", bias=None, block="BlockMmad", **more):
    operands = [part for words in (a, b or a, c) for part in operand(words)]
    arch = more.pop("arch", "Ascend950" if "Ascend950" in policy else "AtlasA2")
    return BlockSpec(arch, block, parse_named(policy), *operands, bias and parse_dtype(bias), **more)


def operand(words):
    dtype, layout = words.split()
    return parse_dtype(dtype), parse_layout(layout)


def tile(words):
    return Tile(*map(int, words.split("x")))


def judge(book, l1="128x256x256", l0="128x256x64", **fields):
    return book.block(spec(**fields)).judge(tile(l1), tile(l0))
