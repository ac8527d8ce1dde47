#include "profile/views/flat.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "base/large_vectors.h"
#include "profile/matching.h"
#include "profile/openj9.h"
#include "recording/ruby_files.h"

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

std::string_view gem_of(const Profile& profile, const Frame& frame) {
    if (frame.kind != FrameKind::ruby) return recording::of_ruby_itself;
    return recording::ruby_file_at(profile.names[frame.library]).gem;
}

// Ruby's code outside methods has its file in its name already.
std::string line_of(const Profile& profile, const Frame& frame) {
    std::string_view symbol = profile.names[frame.symbol];
    const std::string& file = profile.names[frame.library];
    if (frame.line == 0) return std::string(symbol);
    if (frame.kind != FrameKind::ruby || file.empty()) return fmt::format("{}:{}", symbol, frame.line);
    const std::string own_file = fmt::format(" ({})", file.substr(file.rfind('/') + 1));
    if (symbol.ends_with(own_file)) symbol.remove_suffix(own_file.size());
    return fmt::format("{} ({}:{})", symbol, file, frame.line);
}

std::string group_of(const Profile& profile, const Frame& frame, Grouping grouping) {
    const std::string& symbol = profile.names[frame.symbol];
    if (grouping == Grouping::symbol || grouping == Grouping::own) return symbol;
    if (grouping == Grouping::line) return line_of(profile, frame);
    if (grouping == Grouping::gem) return std::string(gem_of(profile, frame));
    if (grouping == Grouping::tier) return tier_of(frame);
    if (!is_java(frame.kind) && !is_ruby(frame.kind)) return home_of(profile, frame);
    const std::string_view group = (grouping == Grouping::type ? class_of : package_of)(symbol, frame.kind);
    const std::string& file = profile.names[frame.library];
    // Ruby's classes and modules without a name are told apart by where their methods are written.
    if (group.starts_with("#<") && !file.empty()) return fmt::format("{} ({})", group, file);
    if (!group.empty() || is_java(frame.kind)) return std::string(group);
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

// For each stack node, whether it has no group of its own, and its caller's is charged for it.
std::vector<bool> counting_for_callers(const Profile& profile, Grouping grouping) {
    std::vector<bool> counts(profile.stacks.size());
    if (grouping == Grouping::own) {
        const std::vector<NameId> own = own_methods(profile);
        for (size_t node = 1; node < counts.size(); ++node)
            counts[node] = own[node] != NameId::empty && own[node] == own[index_of(profile.stacks[node].caller)];
    } else if (grouping == Grouping::gem) {
        if (!profile.frames.empty() && std::ranges::none_of(profile.frames, is_ruby, &Frame::kind))
            throw UsageError("--by gem is for Ruby's profiles; try --by own or --by package");
        for (size_t node = 1; node < counts.size(); ++node) {
            const auto [caller, frame] = profile.stacks[node];
            counts[node] = caller != StackId::empty && profile.frame(frame).kind != FrameKind::ruby;
        }
    }
    return counts;
}

std::vector<FlatRow> by_frame(const Profile& profile, Samples samples, Grouping grouping) {
    Names groups;
    const std::vector<uint32_t> key_of_frame = intern_groups(profile, profile.frames, grouping, groups);
    std::vector<uint32_t> key_of_node =
        large_vector<uint32_t>(profile.stacks.size(), index_of(groups.intern(no_stack)));
    const StackTallies tallies(profile, samples);
    const std::vector<bool> counts_for_caller = counting_for_callers(profile, grouping);
    std::vector<SampleTally> self(groups.size());
    for (size_t node = 0; node < profile.stacks.size(); ++node) {
        if (node > 0) {
            const auto [caller, frame] = profile.stacks[node];
            key_of_node[node] = counts_for_caller[node] ? key_of_node[index_of(caller)] : key_of_frame[index_of(frame)];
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
        const Frame& frame = profile.frames[i];
        is_own[i] = is_own_method(profile.names[frame.symbol], frame.kind) &&
                    (is_java(frame.kind) || gem_of(profile, frame) == recording::of_ruby_program);
    }
    std::vector<NameId> methods(profile.stacks.size());
    for (size_t node = 1; node < methods.size(); ++node) {
        const auto [caller, frame] = profile.stacks[node];
        methods[node] = is_own[index_of(frame)] ? profile.frame(frame).symbol : methods[index_of(caller)];
    }
    return methods;
}

// A node that is folded away becomes a copy of its caller, so the samples can stay as they are.
void fold_stacks(Profile& profile, Grouping grouping) {
    const std::vector<bool> counts_for_caller = counting_for_callers(profile, grouping);
    if (grouping == Grouping::gem) {
        for (Frame& frame : profile.frames) {
            const std::string gem(gem_of(profile, frame));
            frame = {.symbol = profile.names.intern(gem.substr(0, recording::version_of_gem(gem))),
                     .kind = FrameKind::ruby};
        }
    }
    for (size_t node = 1; node < profile.stacks.size(); ++node) {
        const auto [caller, frame] = profile.stacks[node];
        const bool repeats_caller =
            caller != StackId::empty && profile.frame(frame).symbol == profile.frame(profile.node(caller).frame).symbol;
        if (counts_for_caller[node] || repeats_caller) profile.stacks[node] = profile.node(caller);
    }
}

std::vector<FlatRow> flat_table(const Profile& profile, Samples samples, Grouping grouping) {
    if (groups_frames(grouping)) return by_frame(profile, samples, grouping);
    if (grouping == Grouping::module) return by_name(profile, samples, &Sample::module);
    if (grouping == Grouping::object_type) return by_name(profile, samples, &Sample::type);
    return by_thread(profile, samples, grouping);
}

}  // namespace perfgap::profile
