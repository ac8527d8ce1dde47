#include "causes/evidence.h"

#include <algorithm>

#include "profile/matching.h"
#include "profile/views/live_heap.h"
#include "profile/views/memory_ledger.h"

namespace perfgap::causes {
namespace {

using profile::Profile;

std::vector<double> weights_by_frame(const Profile& profile, const Reading& reading,
                                     std::span<const profile::Sample> delays) {
    std::vector<double> stacks(profile.stacks.size()), frames(profile.frames.size());
    for (const profile::Sample& sample : samples_of(profile, reading.event)) {
        if (reading.work.range.contains(sample.time))
            stacks[index_of(sample.stack)] += sample.weight / reading.work.operations;
    }
    for (const profile::Sample& delay : delays) stacks[index_of(delay.stack)] += delay.weight / reading.work.operations;
    for (size_t node = stacks.size() - 1; node > 0; --node) {
        stacks[index_of(profile.stacks[node].caller)] += stacks[node];
        frames[index_of(profile.stacks[node].frame)] += stacks[node];
    }
    return frames;
}

void add_frame_facts(Evidence& evidence, profile::CostReader& reader, const Profile& profile, const Reading& reading,
                     std::span<const profile::Sample> delays) {
    const size_t side = reading.is_a ? 0 : 1;
    const std::vector<double> weights = weights_by_frame(profile, reading, delays);
    std::map<NameId, FrameFacts*> by_symbol;
    for (size_t i = 0; i < weights.size(); ++i) {
        const profile::Frame& frame = profile.frames[i];
        if (weights[i] == 0 || !is_own_method(profile.names[frame.symbol], frame.kind)) continue;
        FrameFacts& facts = *(by_symbol[frame.symbol] = &evidence.frames[reader.symbol_of(frame)]);
        facts.file = profile.names[frame.library];
        facts.sides[side].on_stack += weights[i];
        facts.sides[side].inlined += frame.kind == profile::FrameKind::inlined ? weights[i] : 0;
        if (frame.line > 0) facts.sides[side].lines[frame.line] += weights[i];
    }
    constexpr uint8_t optimised = 4;
    for (const profile::CodeRange& code : profile.code) {
        const auto facts = by_symbol.find(code.symbol);
        if (facts != by_symbol.end() && code.tier == optimised) ++facts->second->sides[side].compilations;
    }
}

// Returns the samples of all kinds.
std::vector<profile::Sample> add_held(Evidence& evidence, profile::CostReader& reader, const Profile& profile,
                                      const Reading& reading) {
    std::vector<profile::Sample> all;
    for (size_t i = 0; i < held_kinds.size(); ++i) {
        if (profile.snapshots.empty() || evidence.held[i].size() + 1 != evidence.costs.launches.size()) {
            evidence.held[i].clear();
            continue;
        }
        const auto samples = (reading.held == HeldWanted::live ? profile::known_to_live : profile::held_at_peak)(
            profile, held_kinds[i].second);
        evidence.held[i].push_back(reader.read(samples, {}, &profile::Sample::type));
        all.insert(all.end(), samples.begin(), samples.end());
    }
    return all;
}

double most_direct_bytes(const Profile& profile) {
    double most = 0;
    for (const profile::MemoryReading& reading : memory_ledger(profile))
        most = std::max(most, reading.bytes[profile::MemoryPart::direct]);
    return most;
}

}  // namespace

void add_launch(Evidence& evidence, const Profile& profile, const Reading& reading) {
    profile::CostReader reader(evidence.costs, profile);
    const size_t earlier = evidence.costs.launches.size();
    const bool is_cpu = reading.event == profile::events::cpu;
    const std::vector<profile::Sample> recharged =
        is_cpu ? with_called_collections(profile) : std::vector<profile::Sample>();
    const std::span<const profile::Sample> samples = recharged.empty() ? samples_of(profile, reading.event) : recharged;
    evidence.costs.launches.push_back(read_with_parts(evidence.costs, reader, samples, reading.work));
    evidence.launches_a += reading.is_a ? 1 : 0;
    std::vector<profile::Sample> delays;
    if (reading.waiting)
        delays =
            add_waiting(evidence.waiting, evidence.costs, reader, profile, samples, reading.work, *reading.waiting);
    // Bytes outweigh seconds, so a method's line is then the one that made most of what is held.
    if (reading.held != HeldWanted::none) delays = add_held(evidence, reader, profile, reading);
    evidence.direct_bytes[reading.is_a ? 0 : 1] += most_direct_bytes(profile);
    evidence.is_openj9[reading.is_a ? 0 : 1] = std::ranges::any_of(profile.processes, [](const profile::Process& one) {
        return one.runtime.kind().id == recording::RuntimeId::openj9;
    });
    add_pauses(evidence.waiting, profile, reading.work);
    add_frame_facts(evidence, reader, profile, reading, delays);

    const auto add_other = [&](Launches& launches, std::string_view event) {
        const bool is_usual = profile.samples.contains(event) && unit_of(profile, event) == unit_of(Profile{}, event);
        if (!is_usual || event == reading.event || launches.size() != earlier) return launches.clear();
        std::span<const profile::Sample> other = samples_of(profile, event);
        std::vector<profile::Sample> counted;
        if (reading.counts_objects && event == profile::events::alloc) {
            counted.assign(other.begin(), other.end());
            for (profile::Sample& sample : counted) sample.weight = sample.objects;
            other = counted;
        }
        launches.push_back(reader.read(other, {reading.work.range, reading.other_operations}, &profile::Sample::type));
    };
    add_other(evidence.bytes, profile::events::alloc);
    add_other(evidence.exceptions, profile::events::exception);
}

std::set<changes::SampledMethod> sampled_methods(const Evidence& evidence) {
    std::set<changes::SampledMethod> methods;
    for (const auto& [symbol, facts] : evidence.frames) {
        for (const size_t side : {0, 1}) {
            const auto& lines = facts.sides[side].lines;
            if (facts.sides[side].on_stack == 0) continue;
            methods.insert(
                {evidence.costs.names[symbol], facts.file, lines.empty() ? 0 : lines.begin()->first, side == 1});
        }
    }
    return methods;
}

}  // namespace perfgap::causes
