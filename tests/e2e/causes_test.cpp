// Two builds of one program, compared from the commands to the table `causes`.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/shell.h"

namespace perfgap::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class Causes : public testing::Test {
protected:
    // `source` has "@@" where the sides differ.
    json compare(const std::string& file, const std::string& source, const std::string& a, const std::string& b) const {
        const bool is_java = file.ends_with(".java");
        shell.run("mkdir a b");
        for (const auto& [side, text] : {std::pair("a/", a), std::pair("b/", b)}) {
            shell.write(side + file, std::string(source).replace(source.find("@@"), 2, text));
            if (is_java) shell.run(fmt::format("javac {}{}", side, file));
        }
        const char* commands = is_java ? "'java -cp a Mill' 'java -cp b Mill'" : "'ruby a/mill.rb' 'ruby b/mill.rb'";
        return shell.run(fmt::format("perfgap compare {} --runs 5 --metric cpu --out runs --format json", commands))
            .json()["tables"]["causes"][0];
    }

    Shell shell;
};

TEST_F(Causes, AChangedMethodThatIsInlinedGetsItsTimeItsLineAndItsCalls) {
    const json cause = compare("Mill.java", R"(class Mill {
        static long stamp(long x) {
            for (int i = 0; i < @@; i++) x = (x ^ x >>> 29) * 0x9E3779B97F4A7C15L + i;
            return x;
        }
        public static void main(String[] args) {
            long x = 1;
            for (int i = 0; i < 100_000; i++) x = stamp(x + String.valueOf(i).length());
            System.out.println(x);
        }
    })",
                               "200", "2000");
    EXPECT_EQ(cause["name"], "Mill.stamp");
    EXPECT_EQ(cause["changed"], true);
    EXPECT_EQ(cause["file"], "Mill.java");
    EXPECT_EQ(cause["line"], 3);
    EXPECT_EQ(cause["calls_a"], 100'000);
    EXPECT_EQ(cause["calls_b"], 100'000);
    EXPECT_GT(cause["share_pct"], 60);

    const std::string text = shell.run("perfgap report runs").out;
    EXPECT_THAT(text, HasSubstr("Mill.stamp, Mill.java:3, changed in B"));
    EXPECT_THAT(text, HasSubstr("Called as often as before"));
    EXPECT_LE(std::ranges::count(text, '\n'), 25);
}

TEST_F(Causes, AChangeThatIsNotOnTheCostlyStackIsFoundByTheFieldThatItWrites) {
    const json cause = compare("mill.rb", R"(class Mill
      def rates = @rates ||= Array.new(3000) { |i| i * 3 }
      def close = @@
      def price(i) = rates[i % 3000]
    end
    mill = Mill.new
    2000.times { |i| mill.price(i); mill.close })",
                               "nil", "(@rates = nil)");
    EXPECT_EQ(cause["name"], "Mill#close");
    EXPECT_EQ(cause["where"], "Mill#rates");
    EXPECT_THAT(shell.run("perfgap report runs").out, HasSubstr("adds a write to @rates"));
}

}  // namespace
}  // namespace perfgap::test
