#include "profile/views/flat.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/large_vectors.h"
#include "profile/matching.h"
#include "profile/openj9.h"

namespace perfgap::profile {
namespace {

// Code outside Java has no class or package, so it goes by where it lives.
std::string home_of(const Profile& profile, const Frame& frame) {
    if (frame.kind == FrameKind::kernel) return fmt::format("[{}]", modules::kernel);
    if (frame.kind == FrameKind::stub) return fmt::format("[{}]", modules::stubs);
    const std::string& library = profile.names[frame.library];
    return library.starts_with('[') ? library : fmt::format("[{}]", library.empty() ? "native" : library);
}

std::string tier_of(const Frame& frame) {
    if (is_ruby(frame.kind)) return std::string(module_of_ruby(frame));
    if (frame.kind == FrameKind::interpreted) return std::string(modules::interpreter);
    if (frame.kind == FrameKind::stub) return std::string(modules::stubs);
    if (frame.kind == FrameKind::kernel) return std::string(modules::kernel);
    if (frame.kind == FrameKind::native) return "native";
    if (const std::string_view level = openj9_level(frame.tier); !level.empty()) return std::string(level);
    if (frame.tier > 0) return fmt::format("tier {}", frame.tier);
    return frame.kind == FrameKind::java ? "Java, tier unknown" : "compiled, tier unknown";
}

std::string group_of(const Profile& profile, const Frame& frame, Grouping grouping) {
    const std::string& symbol = profile.names[frame.symbol];
    if (grouping == Grouping::symbol || grouping == Grouping::own) return symbol;
    if (grouping == Grouping::line) return frame.line == 0 ? symbol : fmt::format("{}:{}", symbol, frame.line);
    if (grouping == Grouping::tier) return tier_of(frame);
    if (!is_java(frame.kind) && !is_ruby(frame.kind)) return home_of(profile, frame);
    const std::string_view group = (grouping == Grouping::type ? class_of : package_of)(symbol, frame.kind);
    if (!group.empty() || is_java(frame.kind)) return std::string(group);
    const std::string& file = profile.names[frame.library];
    return fmt::format("[{}]", file.empty() ? modules::ruby_vm : file);
}

std::string group_of(const Profile& profile, const Thread& thread, Grouping grouping) {
    if (grouping == Grouping::thread) {
        return thread.name == NameId::empty ? fmt::format("[thread {}]", thread.tid) : profile.names[thread.name];
    }
    const Process& process = profile.processes[index_of(thread.process)];
    return fmt::format("{} (pid {})", process.name.empty() ? "[unnamed]" : process.name, process.pid);
}

template <typename Items>
std::vector<uint32_t> intern_groups(const Profile& profile, const Items& items, Grouping grouping, Names& groups) {
    std::vector<uint32_t> keys;
    keys.reserve(items.size());
    for (const auto& item : items) keys.push_back(index_of(groups.intern(group_of(profile, item, grouping))));
    return keys;
}

std::vector<FlatRow> rows_of(const Names& groups, const std::vector<SampleTally>& self,
                             const std::vector<SampleTally>& total) {
    std::vector<FlatRow> rows;
    for (size_t key = 0; key < total.size(); ++key) {
        const std::string& name = groups[static_cast<NameId>(key)];
        if (!total[key].empty()) rows.push_back({name.empty() ? "[unknown]" : name, self[key], total[key]});
    }
    std::ranges::sort(rows, [](const FlatRow& x, const FlatRow& y) {
        return std::tie(y.self, y.total, x.name) < std::tie(x.self, x.total, y.name);
    });
    return rows;
}

std::vector<FlatRow> by_frame(const Profile& profile, Samples samples, Grouping grouping) {
    Names groups;
    const std::vector<uint32_t> key_of_frame = intern_groups(profile, profile.frames, grouping, groups);
    std::vector<uint32_t> key_of_node =
        large_vector<uint32_t>(profile.stacks.size(), index_of(groups.intern(no_stack)));
    const StackTallies tallies(profile, samples);
    const std::vector<NameId> own = grouping == Grouping::own ? own_methods(profile) : std::vector<NameId>();
    std::vector<SampleTally> self(groups.size());
    for (size_t node = 0; node < profile.stacks.size(); ++node) {
        if (node > 0) {
            const auto [caller, frame] = profile.stacks[node];
            const bool counts_for_caller =
                !own.empty() && own[node] != NameId::empty && own[node] == own[index_of(caller)];
            key_of_node[node] = counts_for_caller ? key_of_node[index_of(caller)] : key_of_frame[index_of(frame)];
        }
        if (!tallies[node].empty()) self[key_of_node[node]] += tallies[node];
    }
    std::vector<SampleTally> total = total_by_key(profile, tallies, key_of_node, groups.size());
    total[key_of_node[0]] += tallies[0];
    return rows_of(groups, self, total);
}

std::vector<FlatRow> by_thread(const Profile& profile, Samples samples, Grouping grouping) {
    Names groups;
    const std::vector<uint32_t> key_of_thread = intern_groups(profile, profile.threads, grouping, groups);
    std::vector<SampleTally> tallies(groups.size());
    for (const Sample& sample : samples) tallies[key_of_thread[index_of(sample.thread)]] += tally_of(sample);
    return rows_of(groups, tallies, tallies);
}

std::vector<FlatRow> by_name(const Profile& profile, Samples samples, NameId Sample::* name) {
    std::vector<SampleTally> tallies(profile.names.size());
    for (const Sample& sample : samples) tallies[index_of(sample.*name)] += tally_of(sample);
    return rows_of(profile.names, tallies, tallies);
}

}  // namespace

std::vector<NameId> own_methods(const Profile& profile) {
    std::vector<bool> is_own(profile.frames.size());
    for (size_t i = 0; i < is_own.size(); ++i) {
        is_own[i] = is_own_method(profile.names[profile.frames[i].symbol], profile.frames[i].kind);
    }
    std::vector<NameId> methods(profile.stacks.size());
    for (size_t node = 1; node < methods.size(); ++node) {
        const auto [caller, frame] = profile.stacks[node];
        methods[node] = is_own[index_of(frame)] ? profile.frame(frame).symbol : methods[index_of(caller)];
    }
    return methods;
}

std::vector<FlatRow> flat_table(const Profile& profile, Samples samples, Grouping grouping) {
    if (groups_frames(grouping)) return by_frame(profile, samples, grouping);
    if (grouping == Grouping::module) return by_name(profile, samples, &Sample::module);
    if (grouping == Grouping::object_type) return by_name(profile, samples, &Sample::type);
    return by_thread(profile, samples, grouping);
}

}  // namespace perfgap::profile
