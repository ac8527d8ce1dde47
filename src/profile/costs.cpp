#include "profile/costs.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "profile/matching.h"

namespace perfgap::profile {
namespace {

uint32_t node_for(Costs& costs, uint32_t caller, NameId symbol, FrameKind kind) {
    return costs.children.find_or_add(costs.nodes, {caller, symbol, is_java(kind) ? FrameKind::java : kind});
}

void merge_equal(std::vector<Costs::Entry>& entries) {
    const auto key = [](const Costs::Entry& entry) { return std::tuple(entry.node, entry.module, entry.process); };
    std::ranges::sort(entries, {}, key);
    size_t kept = 0;
    for (const Costs::Entry& entry : entries) {
        if (kept > 0 && key(entries[kept - 1]) == key(entry)) {
            entries[kept - 1].cost += entry.cost;
        } else {
            entries[kept++] = entry;
        }
    }
    entries.resize(kept);
    entries.shrink_to_fit();
}

}  // namespace

CostReader::CostReader(Costs& costs, const Profile& profile)
    : costs_(costs),
      profile_(profile),
      symbols_(profile.names.size()),
      files_(profile.names.size()),
      nodes_(profile.stacks.size()) {
    for (const Process& process : profile.processes)
        processes_.push_back(costs.names.intern(stable_file(process.name)));
}

NameId CostReader::translate(NameId name, NameCache& cache, std::string (*stabilize)(std::string_view)) {
    auto& known = cache[index_of(name)];
    if (!known) known = costs_.names.intern(stabilize(profile_.names[name]));
    return *known;
}

NameId CostReader::symbol_of(const Frame& frame) {
    return translate(frame.symbol, symbols_, is_ruby(frame.kind) ? stable_ruby_symbol : stable_symbol);
}

uint32_t CostReader::node_of(StackId leaf) {
    if (leaf == StackId::empty) return node_for(costs_, 0, costs_.names.intern("(no stack)"), FrameKind::native);
    StackId stack = leaf;
    for (; stack != StackId::empty && nodes_[index_of(stack)] == 0; stack = profile_.node(stack).caller) {
        pending_.push_back(stack);
    }
    uint32_t node = nodes_[index_of(stack)];
    for (; !pending_.empty(); pending_.pop_back()) {
        const Frame& frame = profile_.frame(profile_.node(pending_.back()).frame);
        node = node_for(costs_, node, symbol_of(frame), frame.kind);
        nodes_[index_of(pending_.back())] = node;
    }
    return node;
}

Costs::Launch CostReader::read(std::span<const Sample> samples, const Work& work, NameId Sample::* label) {
    const std::optional<NameId> profiler = profile_.names.find(modules::profiler);
    Costs::Launch launch;
    double total = 0, count = 0;
    for (const Sample& sample : samples) {
        if (!work.range.contains(sample.time) || sample.module == profiler) continue;
        const stats::Cost cost{sample.weight / work.operations,
                               sample.squared_weight() / work.operations / work.operations};
        launch.entries.push_back({node_of(sample.stack), translate(sample.*label, files_, stable_file),
                                  processes_[index_of(profile_.thread(sample.thread).process)], cost});
        total += cost.sum;
        count += sample.count;
    }
    launch.sample_cost = count > 0 ? total / count : 0;
    if (work.unsampled > 0) {
        const NameId other = costs_.names.intern(other_processes);
        const double cost = work.unsampled / work.operations;
        launch.entries.push_back(
            {node_for(costs_, 0, other, FrameKind::native), other, other, {cost, cost * launch.sample_cost}});
    }
    for (const auto& [module, most] : profile_.cut_lists)
        launch.cut_lists[translate(module, files_, stable_file)] += most / work.operations;
    merge_equal(launch.entries);
    return launch;
}

std::span<const Sample> samples_of(const Profile& profile, std::string_view event) {
    const auto samples = profile.samples.find(event);
    return samples == profile.samples.end() ? std::span<const Sample>() : samples->second;
}

void bound_unlisted(Costs& costs) {
    const std::optional<NameId> rest = costs.names.find(unlisted);
    if (!rest) return;
    const auto is_rest = [&](const Costs::Entry& entry) { return costs.nodes[entry.node].symbol == rest; };
    std::map<std::pair<NameId, uint32_t>, double> largest;  // by module and node
    for (const Costs::Launch& launch : costs.launches) {
        for (const Costs::Entry& entry : launch.entries) {
            if (!is_rest(entry))
                largest[{entry.module, entry.node}] = std::max(largest[{entry.module, entry.node}], entry.cost.sum);
        }
    }
    for (Costs::Launch& launch : costs.launches) {
        auto missing = largest;
        for (const Costs::Entry& entry : launch.entries) missing.erase({entry.module, entry.node});
        std::vector<Costs::Entry> bounds;
        for (Costs::Entry& remainder : launch.entries) {
            if (!is_rest(remainder)) continue;
            auto symbol = missing.lower_bound({remainder.module, 0});
            for (; symbol != missing.end() && symbol->first.first == remainder.module; symbol = missing.erase(symbol)) {
                const double most = std::min({symbol->second, launch.cut_lists[remainder.module], remainder.cost.sum});
                const stats::Cost cost{most, most * launch.sample_cost};
                bounds.push_back({symbol->first.second, remainder.module, remainder.process, cost, true});
                remainder.cost.sum -= most;
            }
        }
        launch.entries.insert(launch.entries.end(), bounds.begin(), bounds.end());
    }
}

}  // namespace perfgap::profile
