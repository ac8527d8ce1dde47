#include "causes/waiting/shared_time.h"

#include <gtest/gtest.h>

namespace perfgap::causes {
namespace {

using profile::ThreadRole;

// The seconds of wall time that each thread gets, when each runs for the whole of one second.
std::vector<double> elapsed_of(const std::vector<ThreadRole>& roles) {
    profile::Profile profile;
    for (const ThreadRole role : roles) profile.threads.push_back({.role = role});
    for (int64_t time = 0; time < 1'000'000'000; time += 1'000'000) {
        for (size_t thread = 0; thread < roles.size(); ++thread)
            profile.samples["cpu"].push_back(
                {.time = time, .weight = 0.001, .thread = static_cast<profile::ThreadId>(thread)});
    }
    std::vector<double> seconds(roles.size());
    for (const profile::Sample& sample : share_elapsed_time(profile, {}).running)
        seconds[index_of(sample.thread)] += sample.weight;
    return seconds;
}

}  // namespace

TEST(Elapsed, ThreadsThatRunTogetherShareTheTime) {
    for (const double seconds : elapsed_of(std::vector(4, ThreadRole::application))) EXPECT_NEAR(seconds, 0.25, 1e-6);
}

TEST(Elapsed, TheRuntimeTakesTimeOnlyWhileTheProgramStands) {
    const std::vector<double> beside = elapsed_of({ThreadRole::application, ThreadRole::gc, ThreadRole::compiler});
    EXPECT_NEAR(beside[0], 1, 1e-6);
    EXPECT_NEAR(beside[1] + beside[2], 0, 1e-6);
    const std::vector<double> pause = elapsed_of({ThreadRole::gc, ThreadRole::gc});
    EXPECT_NEAR(pause[0] + pause[1], 1, 1e-6);
}

}  // namespace perfgap::causes
