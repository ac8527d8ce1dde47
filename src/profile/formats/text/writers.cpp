#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "profile/formats/speedscope_kinds.h"
#include "profile/formats/writers.h"
#include "profile/views/call_tree.h"

namespace perfgap::profile {
namespace {

Samples samples_of_event(const Profile& profile, const std::string& event) {
    const auto found = profile.samples.find(event);
    return found == profile.samples.end() ? Samples{} : Samples(found->second);
}

// Outermost first.
std::vector<uint32_t> names_to(const CallTree& tree, uint32_t node) {
    std::vector<uint32_t> names;
    for (; node != 0; node = tree.nodes[node].parent) names.push_back(tree.nodes[node].name);
    std::ranges::reverse(names);
    return names;
}

std::vector<double> sums_by_node(const CallTree& tree, Samples samples, bool count_samples) {
    std::vector<double> sums(tree.nodes.size());
    for (const Sample& sample : samples) sums[tree.node_of(sample)] += count_samples ? sample.count : sample.weight;
    return sums;
}

std::string json_string(const std::string& text) {
    return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// One for each name, since speedscope would draw a method once for each of its lines.
std::string speedscope_frames(const Profile& profile, const CallTree& tree) {
    std::vector<const Frame*> by_symbol(profile.names.size());
    for (const Frame& frame : profile.frames) by_symbol[index_of(frame.symbol)] = &frame;
    std::string text;
    for (const std::string& name : tree.names) {
        text += fmt::format(R"({}{{"name":{})", text.empty() ? "" : ",", json_string(name));
        if (const Frame* frame = by_symbol[index_of(profile.names.find(name).value_or(NameId::empty))]) {
            if (frame->library != NameId::empty) text += R"(,"file":)" + json_string(profile.names[frame->library]);
            const FrameKind kind = is_java(frame->kind) ? FrameKind::java : frame->kind;
            text += fmt::format(R"(,"kind":"{}")", speedscope_kinds[index_of(kind)]);
        }
        text += '}';
    }
    return text;
}

}  // namespace

std::string write_collapsed(const Profile& profile, const std::string& event) {
    const Samples samples = samples_of_event(profile, event);
    CallTree tree = call_tree(profile, samples);
    for (std::string& name : tree.names) {
        name = printable(name);
        std::ranges::replace(name, ';', ':');
    }
    // As in async-profiler: samples of running time, nanoseconds of waiting, and otherwise the weight itself.
    const bool in_seconds = unit_of(profile, event) == Unit::seconds;
    const bool in_samples = in_seconds && (event == events::cpu || event == events::wall);
    const std::vector<double> sums = sums_by_node(tree, samples, in_samples);
    std::string text;
    for (uint32_t node = 1; node < tree.nodes.size(); ++node) {
        const double value = std::round(sums[node] * (in_seconds && !in_samples ? 1e9 : 1));
        if (value <= 0) continue;
        for (const uint32_t name : names_to(tree, node)) (text += tree.names[name]) += ';';
        text.back() = ' ';
        fmt::format_to(std::back_inserter(text), "{:.0f}\n", value);
    }
    return text;
}

// One profile of all threads, with equal stacks merged. `counts` is our own, and says how many samples each was.
std::string write_speedscope(const Profile& profile, const std::string& event) {
    const Samples samples = samples_of_event(profile, event);
    const CallTree tree = call_tree(profile, samples);
    const std::vector<double> sums = sums_by_node(tree, samples, false),
                              sample_counts = sums_by_node(tree, samples, true);
    std::string text =
        R"({"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"perfgap","shared":{"frames":[)";
    text += speedscope_frames(profile, tree);
    const Unit unit = unit_of(profile, event);
    const char* unit_name = unit == Unit::seconds ? "seconds" : (unit == Unit::bytes ? "bytes" : "none");
    text += fmt::format(R"(]}},"profiles":[{{"type":"sampled","name":{},"unit":"{}","samples":[)", json_string(event),
                        unit_name);
    std::vector<double> weights, counts;
    double total = 0;
    for (uint32_t node = 1; node < tree.nodes.size(); ++node) {
        if (sample_counts[node] == 0 || sums[node] < 0) continue;
        fmt::format_to(std::back_inserter(text), "{}[{}]", weights.empty() ? "" : ",",
                       fmt::join(names_to(tree, node), ","));
        total += weights.emplace_back(sums[node]);
        counts.push_back(sample_counts[node]);
    }
    return text +
           fmt::format(R"(],"weights":[{}],"counts":[{}],"startValue":0,"endValue":{}}}]}})", fmt::join(weights, ","),
                       fmt::join(counts, ","), total) +
           "\n";
}

}  // namespace perfgap::profile
