"""A very small library in the form of catlass, written for these tests, and ways to put it into git."""

import subprocess

FILES = {
    "README.md": "| Release | Minimum Supported CANN Package |\n|-|-|\n| Current | 8.7.0<br>9.3.0 (Ascend 950PR) |\n",
    "include/catlass/catlass.hpp": "namespace Catlass { constexpr uint32_t BYTE_PER_C0 = 32; }\n",
    "include/catlass/arch/arch.hpp": """
namespace Catlass::Arch {
constexpr uint32_t KB = 1024;
struct AtlasA2 {
    static constexpr uint32_t L1_SIZE = 500 * KB, L0A_SIZE = 60 * KB, L0B_SIZE = 61 * KB;
    static constexpr uint32_t L0C_SIZE = 120 * KB, UB_SIZE = 190 * KB, BIAS_SIZE = KB;
};
struct Ascend950 {
    static constexpr uint32_t L1_SIZE = 500 * KB, L0A_SIZE = 60 * KB, L0B_SIZE = 61 * KB;
    static constexpr uint32_t L0C_SIZE = 240 * KB, UB_SIZE = 250 * KB, BIAS_SIZE = 4 * KB;
};
}
""",
    "include/catlass/basics.hpp": """
namespace Catlass {
template <uint32_t M_, uint32_t N_, uint32_t K_> struct GemmShape { static constexpr uint32_t M = M_, N = N_, K = K_; };
namespace layout { struct RowMajor {}; struct ColumnMajor {}; }
namespace Gemm { template <class Element_, class Layout_> struct GemmType { using Element = Element_; }; }
}
""",
    "include/catlass/gemm/dispatch_policy.hpp": """
#include "catlass/arch/arch.hpp"
namespace Catlass::Gemm {
template <class ArchTag_> struct MmadBase { using ArchTag = ArchTag_; };
using MmadAtlasA2 = MmadBase<Arch::AtlasA2>;
template <bool FLAG_ = false, uint32_t DEPTH_ = 2> struct MmadPlain : public MmadAtlasA2 {};
template <class ArchTag_> struct MmadNewer : public MmadBase<ArchTag_> {};
struct MmadPromised : public MmadAtlasA2 {};
}
""",
    "include/catlass/gemm/block/block_mmad.hpp": """
#include "catlass/basics.hpp"
#include "catlass/gemm/dispatch_policy.hpp"
namespace Catlass::Gemm::Block {
template <class DispatchPolicy, class L1TileShape, class L0TileShape, class AType, class BType, class CType>
struct BlockMmad { static_assert(sizeof(DispatchPolicy) == 0); };
template <bool F, uint32_t D, class L1TileShape, class L0TileShape, class AType, class BType, class CType>
struct BlockMmad<MmadPlain<F, D>, L1TileShape, L0TileShape, AType, BType, CType> {
    static_assert(L0TileShape::K <= L1TileShape::K);
};
template <uint32_t SwizzleOffset = 1, uint32_t SwizzleDirection = 0> struct RowSwizzle {};
}
#if CATLASS_ARCH == 3510
#include "catlass/gemm/block/block_mmad_newer.hpp"
#endif
""",
    "include/catlass/gemm/block/block_mmad_newer.hpp": """
namespace Catlass::Gemm::Block {
template <class A, class L1TileShape, class L0TileShape, class AType, class BType, class CType>
struct BlockMmad<MmadNewer<A>, L1TileShape, L0TileShape, AType, BType, CType> { int state; };
}
""",
    "include/catlass/gemm/kernel/plain.hpp": """
#include "catlass/gemm/block/block_mmad.hpp"
namespace Catlass::Gemm::Kernel {
template <class BlockMmad_, class BlockEpilogue_, class BlockScheduler_>
class PlainMatmul {
public:
    struct Sizes { GemmCoord problemShape; };
    struct Params : Sizes { GM_ADDR ptrA; };
    static size_t GetWorkspaceSize() { return 0; }
};
}
""",
    "examples/CMakeLists.txt": "set(EXAMPLE_ATLASA2\n  00_plain\n)\n",
    "examples/00_plain/plain.cpp": """
#include "catlass/gemm/kernel/plain.hpp"
using namespace Catlass;
void Run(uint32_t m, uint32_t n) {
    constexpr bool flag = true;
    using Rows = Gemm::GemmType<half, layout::RowMajor>;
    using Columns = Gemm::GemmType<half, layout::ColumnMajor>;
    using Outer = std::conditional_t<flag, GemmShape<64, 2 * 64, 256>, GemmShape<16, 16, 16>>;
    using Block = Gemm::Block::BlockMmad<Gemm::MmadPlain<flag>, Outer, GemmShape<64, 128, 32>, Rows, Columns, Rows>;
    if (m > n) {
        using Order = Gemm::Block::RowSwizzle<3, 0>;
        using Kernel = Gemm::Kernel::PlainMatmul<Block, void, Order>;
    } else {
        using Order = Gemm::Block::RowSwizzle<3, 1>;
        using Kernel = Gemm::Kernel::PlainMatmul<Block, void, Order>;
    }
}
""",
    "examples/01_script_only/make_data.py": "",
}


def write_files(root, files=FILES):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root


def edit(root, name, old, new):
    text = (root / name).read_text(encoding="utf-8")
    assert old in text
    (root / name).write_text(text.replace(old, new), encoding="utf-8")


def git(root, *arguments):
    settings = ["user.name=Test", "user.email=test@example.invalid", "commit.gpgsign=false", "tag.gpgsign=false"]
    options = [word for setting in settings for word in ("-c", setting)]
    return subprocess.check_output(["git", *options, "-C", root, *arguments], text=True, stderr=subprocess.PIPE).strip()


def commit(root, tag=None):
    if not (root / ".git").exists():
        git(root, "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-q", "--allow-empty", "-m", "Change")
    if tag:
        git(root, "tag", "-a", "-m", tag, tag)
    return git(root, "rev-parse", "HEAD")
