#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <set>

#include "base/text.h"
#include "os/agent.h"
#include "support/shell.h"

namespace perfgap::test {

// Those that the variable names, with colons between.
inline std::vector<std::string> paths_in(const char* variable) {
    std::vector<std::string> paths;
    const char* list = std::getenv(variable);
    for (const std::string_view path : split(list != nullptr ? list : "", ':')) {
        if (!path.empty()) paths.emplace_back(path);
    }
    return paths;
}

inline auto each_ruby() {
    std::vector<std::string> rubies = paths_in("PERFGAP_RUBIES");
    rubies.insert(rubies.begin(), "ruby");
    return testing::ValuesIn(rubies);
}

inline std::string ruby_name(const testing::TestParamInfo<std::string>& info) { return std::to_string(info.index); }

struct Jdk {
    std::string java;
    int release = 0;
};

inline void PrintTo(const Jdk& jdk, std::ostream* out) { *out << jdk.java; }

// One HotSpot of each release from 17 on, among the folders of /usr/lib/jvm and those that PERFGAP_JDKS names, with
// colons between.
inline auto each_jdk() {
    std::vector<std::string> homes = paths_in("PERFGAP_JDKS");
    const size_t named = homes.size();
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator("/usr/lib/jvm", absent)) homes.push_back(entry.path());

    std::vector<Jdk> jdks;
    std::set<int> releases;
    for (size_t i = 0; i < homes.size(); ++i) {
        const Path home = homes[i];
        // One that was named and is missing must fail, not be passed over.
        if (i >= named && (!exists(home / "release") || !exists(home / "lib/server/classes.jsa"))) continue;
        const std::string facts = read_file(home / "release"), key = "JAVA_VERSION=\"";
        const int release = std::stoi(facts.substr(facts.find(key) + key.size()));
        if (release >= 17 && releases.insert(release).second) jdks.push_back({home / "bin/java", release});
    }
    return testing::ValuesIn(jdks);
}

inline std::string jdk_name(const testing::TestParamInfo<Jdk>& info) { return std::to_string(info.param.release); }

class OnEachJdk : public testing::TestWithParam<Jdk> {
protected:
    const Shell shell;
    const std::string java = GetParam().java;
    const int release = GetParam().release;
};

// As `compare` runs what it times. The recording is idle.pgr.
inline Outcome run_with_idle_agents(const Shell& shell, const std::string& script,
                                    const recording::Suspects& suspects = {}) {
    os::Environment environment;
    os::inject_agent({.recording = shell / "idle.pgr", .sampling = os::Sampling::off, .suspects = suspects},
                     environment);
    std::string exports;
    for (const auto& [name, value] : environment) exports += fmt::format("export {}='{}'\n", name, value);
    return shell.run(exports + script);
}

}  // namespace perfgap::test
