#include "base/file.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "support/paths.h"

namespace perfgap {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(File, ReplacesContentAndLeavesNothingElse) {
    const test::TempDir dir;
    dir.write("a", "old");
    EXPECT_EQ(MappedFile(dir.write("a", "new")).bytes(), "new");
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(dir.path()), {}), 1);
}

TEST(File, ErrorsNameTheCause) {
    const test::TempDir dir;
    EXPECT_THAT([&] { read_file(dir / "absent"); }, ThrowsMessage<Error>(HasSubstr("absent: No such file")));
    EXPECT_THAT([&] { read_file(dir.write("big", "12345"), 4); }, ThrowsMessage<Error>(HasSubstr("limit of 4 B")));
    EXPECT_THAT([] { write_file("/dev/full", "x"); }, ThrowsMessage<Error>(HasSubstr("not a regular file")));
}

}  // namespace perfgap
