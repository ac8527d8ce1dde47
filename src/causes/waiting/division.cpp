#include "causes/waiting/division.h"

namespace perfgap::causes {

std::vector<TimePart> divide_elapsed_time(const Round& round) {
    const Launches& launches = round.evidence.waiting.held_up;
    if (launches.empty()) return {};
    constexpr std::array names{"running", "waiting for a CPU", "locks", "I/O", "sleeps", "queues and pools", "pauses"};
    constexpr std::array<size_t, part_count> row_of_part{3, 4, 5, 2, 2, 1, 6, 6, 1};
    std::map<std::optional<NameId>, size_t> rows{{round.evidence.costs.names.find(profile::modules::gc), 6}};
    for (size_t part = 0; part < part_count; ++part)
        rows[round.evidence.costs.names.find(module_of(static_cast<WaitPart>(part)))] = row_of_part[part];
    const stats::CostMatrix costs = profile::gather(launches, names.size(), [&](const profile::Costs::Entry& entry) {
        const auto row = rows.find(entry.module);
        return row == rows.end() ? 0 : row->second;
    });
    std::vector<TimePart> parts;
    parts.reserve(names.size());
    for (size_t row = 0; row < names.size(); ++row)
        parts.push_back({names[row], stats::test_part(costs[row], round.ruler.plain)});
    return parts;
}

stats::Difference total_in(const Round& round, const Launches& launches, std::optional<WaitPart> part) {
    const std::optional<NameId> module = part ? round.evidence.costs.names.find(module_of(*part)) : std::nullopt;
    const auto row_of = [&](const profile::Costs::Entry& entry) {
        return !part || entry.module == module ? 0 : profile::no_row;
    };
    return stats::test_part(profile::gather(launches, 1, row_of)[0], round.ruler.plain);
}

}  // namespace perfgap::causes
