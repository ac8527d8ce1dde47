#include "experiment/verdicts/commands.h"

#include <gtest/gtest.h>

namespace perfgap::experiment {

using Words = std::vector<std::string>;

TEST(CompareCommands, FindsTheRuntimesOptionsWhereverTheyAreGiven) {
    for (const char* b : {"java -Xss1m -Xmx16m -jar app.jar", "JAVA_TOOL_OPTIONS='-Xss1m -Xmx16m' java -jar app.jar",
                          "java -jar app.jar  # with -Xmx16m -Xss1m"}) {
        const CommandDifference found = compare_commands("java -Xss1m -Xmx512m -jar app.jar", b);
        EXPECT_EQ(found.options_a, Words{"-Xmx512m"}) << b;
        EXPECT_EQ(found.options_b, Words{"-Xmx16m"}) << b;
        EXPECT_FALSE(found.inputs_differ) << b;
    }
    EXPECT_EQ(compare_commands("ruby app.rb", "RUBY_GC_HEAP_INIT_SLOTS=1 ruby --yjit app.rb").options_b,
              (Words{"RUBY_GC_HEAP_INIT_SLOTS=1", "--yjit"}));
}

TEST(CompareCommands, OtherCodeIsNoOtherInput) {
    EXPECT_FALSE(compare_commands("java -cp old:lib/* Main 5", "/opt/jdk/bin/java -cp new:lib/* Main 5").inputs_differ);
    EXPECT_FALSE(compare_commands("ruby -Iold/lib run.rb", "ruby -I new/lib run.rb").inputs_differ);
    EXPECT_FALSE(compare_commands("cd old && ./run 5", "cd new && ./run 5").inputs_differ);
    EXPECT_TRUE(compare_commands("java Main small.json", "java Main large.json").inputs_differ);
    EXPECT_TRUE(compare_commands("java Main", "java -Dcache=off Main").inputs_differ);
    EXPECT_TRUE(compare_commands("ruby app.rb", "CACHE=off ruby app.rb").inputs_differ);
}

}  // namespace perfgap::experiment
