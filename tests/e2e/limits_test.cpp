// Input at and past the limits of docs/reference/limits.md, under a cap on memory and CPU time.

#include <gmock/gmock.h>

#include "support/shell.h"

namespace perfgap::limits_test {
namespace {

using testing::HasSubstr;

class Limits : public testing::Test {
protected:
    // `repeat TEXT TIMES` is there for the script.
    test::Outcome run_capped(const std::string& make_input, const std::string& arguments) const {
        return shell.run(R"(repeat() { yes -- "$1" | head -n "$2" | tr -d '\n'; }; )" + make_input +
                         " && ulimit -d 1500000 -t 60 && perfgap " + arguments);
    }
    void expect_refusal(const std::string& make_input, const std::string& arguments, const std::string& cause) const {
        const test::Outcome outcome = run_capped(make_input, arguments);
        EXPECT_EQ(outcome.exit_code, 1) << arguments;
        EXPECT_THAT(outcome.err, HasSubstr(cause));
    }

    test::Shell shell;
};

TEST_F(Limits, RefuseLargeFilesUnread) {
    const std::string sparse = "truncate -s 17G large";
    expect_refusal(sparse, "top large", "limit of 16");
    expect_refusal(sparse, "jit large", "limit of 16");
    expect_refusal(sparse, "stats large large", "limit of 1 GiB");
    expect_refusal(sparse, "compare --plan large", "limit of 1 MiB");
    expect_refusal(sparse, "heap summary large", "is not a heap dump");
    expect_refusal("head -c 2G /dev/zero | zstd -q --fast >bomb", "top bomb", "expands to more than 300 times");
}

TEST_F(Limits, RefuseDeepNesting) {
    expect_refusal(R"({ echo -n '{"results":'; repeat [ 300000; } >deep)", "stats deep deep", "more than 100 deep");
    expect_refusal("{ echo -n a=; repeat [ 300000; } >deep", "compare --plan deep", "depth of 256");
    expect_refusal("{ repeat a. 300000; echo a=1; } >deep", "compare --plan deep", "more than 32 parts");
    expect_refusal(R"({ echo -n 'a={'; repeat '"\"" . ' 100000; echo 'a=1}'; } >deep)", "compare --plan deep",
                   "more than 32 parts");
}

TEST_F(Limits, AllowAStackOfAMillionFrames) {
    const test::Outcome outcome =
        run_capped("{ echo 'a;b 1'; repeat 'a;' 1000000; echo 'c 2'; } >deep", "top deep --html page --format json");
    EXPECT_EQ(test::find_row(outcome.json(), "rows", "name", "c")["self"], 2);
    EXPECT_EQ(test::find_row(outcome.json(), "rows", "name", "a")["total"], 3);
}

}  // namespace
}  // namespace perfgap::limits_test
