#include "answers/comparison/memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"

namespace perfgap::answers {
namespace {

using PartChanges = std::vector<std::pair<profile::MemoryPart, stats::Difference>>;

PartChanges changes_of_parts(const causes::MemoryPeaks& peaks) {
    PartChanges changes;
    for (const profile::MemoryPart part : recording::all_memory_parts)
        changes.emplace_back(part, peaks.change_of({&part, 1}));
    std::ranges::stable_sort(changes, std::greater{}, [](const auto& one) { return std::abs(one.second.delta.value); });
    return changes;
}

report::Cell change_in_bytes(double bytes) { return {bytes, (bytes > 0 ? "+" : "") + format_bytes(bytes)}; }

class MemoryReasoner {
public:
    MemoryReasoner(const causes::Cause& cause, const CausesView& view)
        : cause_(cause), anatomy_(cause.anatomy), view_(view), more_(cause.delta() < 0 ? "less" : "more") {}

    std::vector<std::string> run(const std::string& edit) const {
        if (cause_.name == causes::garbage_name) return garbage();
        if (cause_.scope == causes::Scope::setting) return {setting()};
        if (cause_.scope == causes::Scope::runtime_part) return {part()};
        // If it makes no more than before, what changed is how long that is kept.
        const bool only_keeps =
            cause_.kind == causes::Kind::heap && !(anatomy_.bytes.delta / anatomy_.held.delta > 0.5);
        return {holding(), only_keeps || !cause_.where.empty() ? edit : "", beside()};
    }

private:
    static std::string size(double bytes) { return format_bytes(std::abs(bytes)); }

    std::string holding() const {
        const std::string by = cause_.where.empty() ? "here" : "in " + short_name(cause_.where);
        const std::string own = size(cause_.delta() - anatomy_.of_malloc);
        const std::string& type = anatomy_.held.name;
        const bool is_named = !type.empty() && !type.starts_with('[');
        switch (cause_.kind) {
            case causes::Kind::direct:
                return fmt::format("Direct buffers that are allocated {} take {} {}.", by, own, more_);
            case causes::Kind::threads:
                return fmt::format("The stacks of threads that are started {} take {} {}.", by, own, more_);
            case causes::Kind::classes:
                return fmt::format("Classes that are defined {}{} take {} {}.", by,
                                   is_named ? ", by " + short_name(type) + "," : "", own, more_);
            case causes::Kind::malloc:
                return fmt::format("Native memory that {} allocates {} and does not free takes {} {}.",
                                   is_named ? type : "a library", by, own, more_);
            default:
                return fmt::format("{} {} of the objects that are made {} stay alive{}.", size(anatomy_.held.delta),
                                   more_, by, is_named ? ", mostly " + short_name(type) : "");
        }
    }

    std::string beside() const {
        if (anatomy_.of_malloc / cause_.delta() > 0.1)
            return fmt::format("The other {} is malloc's, most likely the JVM's records of them.",
                               size(anatomy_.of_malloc));
        const double room = cause_.delta() - anatomy_.held.delta;
        if (cause_.kind != causes::Kind::heap || !(std::abs(room / cause_.delta()) > 0.2)) return "";
        if (room / cause_.delta() < 0)
            return fmt::format("{} of them take the place of garbage or free heap.", size(room));
        return fmt::format("The other {} is the room that the collector keeps beside them.", size(room));
    }

    std::vector<std::string> garbage() const {
        const std::string opening = "No live objects account for it: the heap is only sized or collected differently.";
        if (anatomy_.bytes.delta == 0) return {opening};
        return {"No live objects account for it: it is only garbage, or objects that die soon.",
                fmt::format("{} allocates {} {}{}{}.", view_.b_name, size(anatomy_.bytes.delta), more_, view_.per,
                            cause_.where.empty() ? "" : ", mostly in " + short_name(cause_.where))};
    }

    std::string setting() const {
        constexpr size_t most = 3;
        std::vector<std::string> parts;
        for (const causes::Share& place : cause_.places) {
            const double share = place.delta / cause_.delta();
            if (place.name == causes::garbage_name && share > 0.8) {
                return fmt::format(
                    "It is only a {} heap setting: the difference is garbage and free heap, not live objects.",
                    cause_.delta() < 0 ? "smaller" : "larger");
            }
            if (parts.size() < most && share > 0.05)
                parts.push_back(fmt::format("{} in {}", size(place.delta), short_name(place.name)));
        }
        return parts.empty() ? "" : fmt::format("It shows as {}.", fmt::join(parts, ", "));
    }

    std::string part() const {
        if (cause_.kind == causes::Kind::malloc)
            return "No method is seen to keep more blocks. The runtime takes such memory too, and malloc keeps some of "
                   "what is freed.";
        if (cause_.kind == causes::Kind::direct)
            return "No method is seen to keep more of them. Those that are dropped stay until a collection finds them.";
        const bool has_makers = cause_.kind != causes::Kind::code && cause_.kind != causes::Kind::mapped;
        return has_makers ? "No method stands out as the one that takes it." : "";
    }

    const causes::Cause& cause_;
    const causes::Anatomy& anatomy_;
    const CausesView& view_;
    const char* more_;
};

}  // namespace

report::Table peak_memory_table(const causes::MemoryPeaks& peaks, const experiment::Pairing& pairing, double alpha) {
    using enum report::Audience;
    report::Table table{.key = "memory",
                        .title = "Resident memory at its peak",
                        .columns = {{"name", "part"},
                                    {"benchmark"},
                                    {"a", pairing.a},
                                    {"b", pairing.b},
                                    {"delta", "change"},
                                    {"low", "", scripts},
                                    {"high", "", scripts},
                                    {"interval", "", people}}};
    for (const auto& [part, change] : changes_of_parts(peaks)) {
        const auto [low, high] = change.delta.interval(alpha);
        const report::EstimateCells cells = report::estimate(change.delta.value, low, high, change_in_bytes);
        table.rows.push_back({report::text(std::string(words_of(part).name)), report::text(pairing.name),
                              report::bytes(std::llround(change.a)), report::bytes(std::llround(change.b)), cells.value,
                              cells.low, cells.high, cells.interval()});
    }
    return table;
}

std::string peak_memory_sentence(const causes::MemoryPeaks& peaks, double alpha) {
    const PartChanges changes = changes_of_parts(peaks);
    std::vector<std::string> parts;
    for (const auto& [part, change] : changes) {
        if (change.delta.p_value() < alpha && std::abs(change.delta.value / changes.front().second.delta.value) > 0.1)
            parts.push_back(fmt::format("{} {}", words_of(part).label, change_in_bytes(change.delta.value).shown));
    }
    return parts.empty() ? "" : fmt::format("What changed at the peak: {}.", fmt::join(parts, ", "));
}

std::vector<std::string> reasons_for_memory(const causes::Cause& cause, const CausesView& view,
                                            const std::string& edit) {
    return MemoryReasoner(cause, view).run(edit);
}

}  // namespace perfgap::answers
