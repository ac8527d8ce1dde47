#include <gtest/gtest.h>
#include <re2/re2.h>

#include "base/java_names.h"
#include "base/text.h"
#include "support/shell.h"

namespace perfgap::test {

class HeapSizes : public testing::TestWithParam<const char*> {};

TEST_P(HeapSizes, AreThoseThatTheJvmCounts) {
    const Shell shell;
    if (shell.run(std::string("java ") + GetParam() + " -version").exit_code != 0)
        GTEST_SKIP() << "this JVM lacks the option";
    const auto report =
        shell.run(std::string("java ") + GetParam() + " Layouts && perfgap heap histogram dump --limit 0 --format json")
            .json();
    std::map<std::string, std::pair<double, double>> ours;
    for (const auto& row : report["tables"]["classes"]) ours[row["class"]] = {row["objects"], row["bytes"]};

    const std::string histogram = read_file(shell / "histogram");
    int compared = 0;
    for (const std::string_view line : split_lines(histogram)) {
        double objects = 0, bytes = 0;
        std::string name;
        if (!RE2::PartialMatch(std::string(line), R"(\d+:\s+(\d+)\s+(\d+)\s+(\S+))", &objects, &bytes, &name)) continue;
        // The JVM goes on allocating between the two commands, so only sizes can be compared for its own classes.
        const auto [our_objects, our_bytes] = ours[source_name(name)];
        if (name.starts_with("Layouts") || name == "java.lang.Class") {
            EXPECT_EQ(our_objects, objects) << name;
        }
        if (our_objects == 0 || (name.starts_with('[') && name != "[J")) continue;
        EXPECT_EQ(our_bytes / our_objects, bytes / objects) << name;
        ++compared;
    }
    EXPECT_GT(compared, 200);
}

INSTANTIATE_TEST_SUITE_P(Layouts, HeapSizes,
                         testing::Values("-XX:+UseG1GC", "-XX:-UseCompressedOops", "-XX:ObjectAlignmentInBytes=16",
                                         "-XX:+UseCompactObjectHeaders"));

}  // namespace perfgap::test
