#include "os/kernel_index.h"

#include <gtest/gtest.h>

#include "support/paths.h"

namespace perfgap::os {
namespace {

TEST(KernelIndex, IsTheSameWhereverTheKernelLies) {
    const test::TempDir folder;
    const auto index_of = [&](const std::string& list) { return index_kernel_symbols(folder.write("list", list)); };
    const std::string index = index_of("ffff1000 T _stext\nffff1040 t first\nffff3000 T _etext\n");
    EXPECT_NE(index.find("first"), std::string::npos);
    EXPECT_EQ(index,
              index_of("0 A per_cpu\neeee5000 T _stext\neeee5040 t first\neeee7000 T _etext\nff t late\t[xfs]\n"));
    EXPECT_EQ(index_of("0000 T _stext\n0000 t first\n0000 T _etext\n"), "");
    EXPECT_EQ(index_of("ffff1000 T _stext\nffff1040 t first\n"), "");
}

}  // namespace
}  // namespace perfgap::os
