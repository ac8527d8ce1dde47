#include "base/text.h"

#include <gmock/gmock.h>

namespace perfgap {

TEST(Text, SplitsAtAnyLineEnding) {
    EXPECT_THAT(split_lines("a\r\nb\rc\n\nd"), testing::ElementsAre("a", "b", "c", "", "d"));
}

TEST(Text, TerminalEscapesBecomeText) {
    EXPECT_EQ(printable("a\x1b[2Jb\n"), "a\\x1b[2Jb\\x0a");
    EXPECT_EQ(printable("größe\n\xff\xc2\x9b", true), "größe\n\\xff\\xc2\\x9b");
}

}  // namespace perfgap
