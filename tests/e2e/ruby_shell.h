#pragma once

#include "e2e/runtimes.h"

namespace perfgap::test {

// Commands see the Ruby as $ruby, and the folder of the programs as $programs.
class RubyShell : public Shell {
public:
    explicit RubyShell(std::string ruby = "ruby") : ruby_(std::move(ruby)) {}

    Outcome succeed(const std::string& script) const {
        const Outcome outcome = run("set -e; ruby='" + ruby_ + "' programs='" + (source_dir() / "tests/ruby").string() +
                                    "' library='" + (build_dir() / "lib/perfgap/ruby").string() + "'\n" + script);
        EXPECT_EQ(outcome.exit_code, 0) << script << '\n' << outcome.err;
        return outcome;
    }
    Outcome record(const std::string& options, const std::string& program) const {
        return succeed("perfgap record -o r.pgr " + options + " -- \"$ruby\" " + program);
    }
    // Its intervals miss once in 100,000 times.
    nlohmann::json top(const std::string& options, const std::string& file = "r.pgr") const {
        return succeed("perfgap top --format json --limit 0 --confidence 99.999% " + options + ' ' + file).json();
    }

private:
    std::string ruby_;
};

}  // namespace perfgap::test
