#pragma once

#include <string>
#include <vector>

#include "codecache/layout/layout.h"

namespace perfgap::codecache {

inline constexpr uint64_t cache_start = uint64_t{0x7f00} << 32;
inline constexpr int64_t second = 1'000'000'000;

// A profile of one JVM, with code and samples where a test puts them.
struct MadeProfile {
    profile::Profile profile{.threads = {{}}, .processes = {{}}};

    // `offset` is that of its instructions, after a header of 256 bytes.
    uint32_t add_code(const std::string& name, uint64_t offset, uint32_t size, uint8_t tier = 4, int64_t loaded = 0) {
        profile.code.push_back({.symbol = profile.names.intern(name),
                                .address = cache_start + offset,
                                .size = size,
                                .tier = tier,
                                .loaded = loaded,
                                .block_address = cache_start + offset - 256,
                                .block_size = size + 256});
        return profile.code.size() - 1;
    }

    profile::StackId push(profile::StackId caller, profile::Frame frame) {
        profile.frames.push_back(frame);
        profile.stacks.push_back({caller, static_cast<profile::FrameId>(profile.frames.size() - 1)});
        return static_cast<profile::StackId>(profile.stacks.size() - 1);
    }

    profile::StackId call(profile::StackId caller, uint32_t code) {
        const CodeRange& range = profile.code[code];
        const auto kind = range.tier > 0 ? profile::FrameKind::compiled : profile::FrameKind::stub;
        return push(caller, {.symbol = range.symbol, .kind = kind, .tier = range.tier});
    }

    void add_samples(profile::StackId stack, uint64_t address, int count, int64_t time) {
        std::vector<profile::Sample>& samples = profile.samples["cpu"];
        samples.insert(samples.end(), count, {.time = time, .weight = 0.001, .stack = stack, .address = address});
    }

    void sample(uint32_t code, int count = 1, int64_t time = second, uint32_t offset = 0,
                profile::StackId caller = {}) {
        add_samples(call(caller, code), profile.code[code].address + offset, count, time);
    }

    Hits hits() const { return find_hits(profile, {}); }
    CodeLayout layout() const { return analyse_layout(hits()); }
};

// Methods of 512 bytes in groups, each group `spacing` after the last.
inline MadeProfile grouped_profile(int methods, int groups, uint64_t spacing, int samples_each = 0) {
    MadeProfile made;
    for (int i = 0; i < methods; ++i) {
        const uint32_t code =
            made.add_code("m" + std::to_string(i), i % groups * spacing + i / groups * 768 + 256, 512);
        made.sample(code, samples_each);
    }
    return made;
}

}  // namespace perfgap::codecache
