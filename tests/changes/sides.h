#pragma once

#include <gmock/gmock.h>

#include "changes/comparison.h"
#include "support/shell.h"

namespace perfgap::changes {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

// Such as "changed Shop.total".
inline std::vector<std::string> listed(const CodeComparison& comparison) {
    constexpr std::array states{"changed ", "added ", "removed "};
    std::vector<std::string> lines;
    for (const auto& [name, change] : comparison.methods) {
        EXPECT_TRUE(comparison.places.contains(name)) << name;
        lines.push_back(states.at(change.state) + name);
    }
    return lines;
}

class InScratchFolder : public testing::Test {
protected:
    void run(const std::string& script) const {
        const test::Outcome outcome = shell.run("set -e\n" + script);
        ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    }

    void write(const std::string& name, std::string_view content) const {
        create_directories((shell.path() / name).parent_path());
        shell.write(name, content);
    }

    CodeComparison compare(std::vector<Path> a, std::vector<Path> b,
                           const std::set<SampledMethod>& sampled = {}) const {
        for (std::vector<Path>* side : {&a, &b}) {
            for (Path& path : *side) path = shell.path() / path;
        }
        return compare_code(a, b, sampled);
    }

    const test::Shell shell;
};

}  // namespace perfgap::changes
