#include "causes/memory.h"

#include <algorithm>
#include <cmath>

#include "causes/anatomy.h"
#include "causes/claims.h"

namespace perfgap::causes {
namespace {

using profile::MemoryPart;

Kind kind_of_part(MemoryPart part) {
    constexpr std::array kinds{Kind::heap,   Kind::heap,   Kind::classes, Kind::code, Kind::threads,
                               Kind::direct, Kind::malloc, Kind::mapped,  Kind::heap};
    static_assert(kinds.size() == recording::all_memory_parts.size());
    return kinds[static_cast<size_t>(part)];
}

// As much of `amount` as lies between 0 and `limit`.
double at_most(double amount, double limit) { return std::clamp(amount, std::min(limit, 0.0), std::max(limit, 0.0)); }

class MemoryRanking {
public:
    MemoryRanking(const Round& round, const Question& question)
        : round_(round),
          question_(question),
          least_(std::max<double>(question.gap_is_shown ? 0.02 * std::abs(question.gap.value) : 0, 1 << 20)) {}

    std::vector<Cause> run() && {
        if (question_.peaks.a.empty()) {
            causes_ = makers(Kind::heap).causes;
        } else {
            add_outside_heap();
            add_heap();
            add_malloc();
            add_part(MemoryPart::code, change_of({MemoryPart::code}));
            add_part(MemoryPart::mapped, change_of({MemoryPart::mapped}));
        }
        if (!question_.setting.empty()) blame_memory_on_setting();
        return std::move(causes_);
    }

private:
    stats::Difference change_of(const std::vector<MemoryPart>& parts) const {
        stats::Difference change = question_.peaks.change_of(parts);
        const bool is_clear = change.delta.p_value() < question_.alpha || is_in_every_run(parts);
        change.significant = is_clear && std::abs(change.delta.value) > least_;
        return change;
    }

    // The peak can come at another moment in each run, and a part that always goes with the gap then varies widely.
    bool is_in_every_run(const std::vector<MemoryPart>& parts) const {
        const auto& [a, b] = question_.peaks;
        for (size_t run = 0; run < a.size(); ++run) {
            double gap = 0;
            for (const MemoryPart part : parts) gap += b[run][part] - a[run][part];
            if (!(gap / question_.gap.value > 0.1)) return false;
        }
        return question_.gap_is_shown;
    }

    // The usual search, in the samples of one kind of memory, or for garbage in those of all allocations.
    Findings makers(Kind kind) const {
        Question part = question_;
        part.kind = kind;
        if (kind == Kind::allocation) part.basis = Basis::bytes;
        const Launches launches = launches_for(round_.evidence, part);
        if (launches.empty()) return {};
        const stats::Difference total =
            stats::test_part(profile::gather(launches, 1, [](const auto&) { return size_t{0}; })[0],
                             design_for_counts(round_.evidence, launches));
        // The live heap is measured more exactly than it is sampled.
        if (!question_.peaks.a.empty() || !question_.gap_is_shown) {
            part.gap = total.delta;
            part.gap_is_shown = total.delta.p_value() < question_.alpha;
        }
        Findings findings = examine(round_, part);
        std::erase_if(findings.causes, [](const Cause& cause) { return cause.name == runtime_name; });
        findings.total = total;
        findings.total.significant = total.delta.p_value() < question_.alpha;
        return findings;
    }

    static double significant_sum(const std::vector<Cause>& causes) {
        double sum = 0;
        for (const Cause& cause : causes) sum += cause.difference.significant ? cause.delta() : 0;
        return sum;
    }

    // Shares `amount` among them in proportion to their own bytes, which are `sampled` in all.
    void add_makers(std::vector<Cause> found, double sampled, double amount, double of_malloc = 0) {
        for (Cause& cause : found) {
            const double share = cause.delta() / sampled;
            if (!(std::abs(share * amount) > least_ / 4)) continue;
            cause.anatomy.of_malloc = share * of_malloc;
            cause.difference.delta.value = share * amount;
            cause.difference.delta.standard_error *= std::abs(amount / sampled);
            causes_.push_back(std::move(cause));
        }
    }

    // What is left of a part, after so much of it was put down to something else.
    static stats::Difference rest_of(stats::Difference change, double explained, double least) {
        change.delta.value -= explained;
        change.significant &= std::abs(change.delta.value) > std::max(least, 0.1 * std::abs(explained));
        return change;
    }

    void add_part(MemoryPart part, const stats::Difference& change) {
        if (!change.significant) return;
        causes_.push_back({.name = std::string(words_of(part).label),
                           .scope = Scope::runtime_part,
                           .kind = kind_of_part(part),
                           .difference = change});
    }

    // For each thread and class loader the JVM also takes memory from malloc, up to about so much for each byte.
    void add_outside_heap() {
        const stats::Difference of_malloc = change_of({MemoryPart::malloc});
        for (const auto& [part, malloc_per_byte] :
             {std::pair(MemoryPart::direct, 0.0), {MemoryPart::classes, 2.0}, {MemoryPart::threads, 1.0}}) {
            const stats::Difference change = change_of({part});
            if (!change.significant) continue;
            const double delta = change.delta.value;
            Findings found = makers(kind_of_part(part));
            const double sampled = significant_sum(found.causes);
            // The samples of classes tell only their proportions.
            const double share = at_most(sampled / (part == MemoryPart::classes ? found.total.delta.value : delta), 1);
            if (!(share > 0.1) || sampled / delta < 0.05) {
                add_part(part, change);
                continue;
            }
            const double explained = share > 0.8 ? delta : share * delta;
            const double beside = at_most(of_malloc.delta.value - malloc_explained_, malloc_per_byte * explained);
            malloc_explained_ += beside;
            add_makers(std::move(found.causes), sampled, explained + beside, beside);
            add_part(part, rest_of(change, explained, least_));
        }
    }

    // A collector keeps room in proportion to what lives, up to twice as much again, and tables for all of that.
    void add_heap() {
        constexpr double most_per_live_byte = 3;
        std::vector parts{MemoryPart::heap, MemoryPart::free_heap, MemoryPart::runtime};
        const bool with_malloc = question_.objects_own_malloc;
        if (with_malloc) parts.push_back(MemoryPart::malloc);
        const stats::Difference change = change_of(parts);
        if (!change.significant && question_.gap_is_shown) return;
        Findings found = makers(Kind::heap);
        const double kept = significant_sum(found.causes);
        const double explained = change.significant ? at_most(most_per_live_byte * kept, change.delta.value) : kept;
        if (explained != 0) add_makers(std::move(found.causes), kept, explained);
        stats::Difference rest = rest_of(change, explained, least_);
        if (with_malloc) malloc_explained_ = change_of({MemoryPart::malloc}).delta.value;
        if (!rest.significant) return;

        const double unnamed = found.total.significant ? found.total.delta.value - kept : 0;
        Cause garbage{.name = std::string(garbage_name), .scope = Scope::runtime_part, .kind = Kind::heap};
        if (unnamed / rest.delta.value > 1 / most_per_live_byte || round_.evidence.held[0].empty()) {
            garbage.name = words_of(MemoryPart::heap).name;
        } else if (const Findings made = makers(Kind::allocation);
                   made.total.significant && made.total.delta.value / rest.delta.value > 0.5) {
            garbage.anatomy.bytes.delta = made.total.delta.value;
            const auto most = std::ranges::max_element(made.causes, {}, [&](const Cause& cause) {
                return cause.difference.significant ? cause.delta() / made.total.delta.value : 0;
            });
            if (most != made.causes.end() && most->delta() / made.total.delta.value > 0.4)
                garbage.where = most->where.empty() || differs(most->code) ? most->name : most->where;
        } else if (with_malloc) {
            // No object that lives or has died accounts for it.
            const double native = at_most(malloc_explained_, rest.delta.value);
            malloc_explained_ -= native;
            rest = rest_of(rest, native, least_);
        }
        garbage.difference = rest;
        if (rest.significant) causes_.push_back(std::move(garbage));
    }

    void add_malloc() {
        const stats::Difference rest = rest_of(change_of({MemoryPart::malloc}), malloc_explained_, least_);
        if (!rest.significant) return;
        Findings found = makers(Kind::malloc);
        // Direct buffers and the contents of Ruby's objects come from malloc too.
        std::erase_if(found.causes, [&](const Cause& cause) {
            return std::ranges::any_of(causes_, [&](const Cause& known) {
                const bool is_from_malloc = known.kind != Kind::heap || question_.objects_own_malloc;
                return known.name == cause.name && known.difference.significant && is_from_malloc;
            });
        });
        // A block takes a little more than was asked for, or less if it is not all touched.
        const double sampled = significant_sum(found.causes);
        const double explained =
            sampled / rest.delta.value > 0.8 ? rest.delta.value : at_most(sampled, rest.delta.value);
        if (explained != 0) add_makers(std::move(found.causes), sampled, explained);
        add_part(MemoryPart::malloc, rest_of(rest, explained, least_));
    }

    // All that changed code does not explain is the setting's, or all that no method does if the inputs differ too.
    void blame_memory_on_setting() {
        const auto is_of_code = [&](const Cause& cause) {
            return cause.difference.significant &&
                   (differs(cause.code) || (question_.inputs_differ && cause.scope == Scope::method));
        };
        Cause setting{.name = question_.setting, .scope = Scope::setting, .kind = Kind::heap};
        setting.difference = {.delta = question_.gap, .significant = question_.gap_is_shown};
        std::ranges::stable_sort(causes_, std::greater{},
                                 [&](const Cause& cause) { return cause.delta() * question_.direction(); });
        for (const Cause& cause : causes_) {
            if (is_of_code(cause)) {
                setting.difference = rest_of(setting.difference, cause.delta(), least_);
            } else if (cause.difference.significant) {
                if (setting.places.empty()) setting.kind = cause.kind;
                setting.places.push_back({cause.name, cause.delta()});
            }
        }
        std::erase_if(causes_, std::not_fn(is_of_code));
        if (setting.difference.significant) causes_.push_back(std::move(setting));
    }

    const Round& round_;
    const Question& question_;
    const double least_;
    std::vector<Cause> causes_;
    double malloc_explained_ = 0;
};

}  // namespace

stats::Difference MemoryPeaks::change_of(std::span<const profile::MemoryPart> parts) const {
    stats::Difference change;
    std::vector<double> gaps(a.size());
    for (size_t run = 0; run < a.size(); ++run) {
        for (const MemoryPart part : parts) {
            gaps[run] += b[run][part] - a[run][part];
            change.a += a[run][part] / static_cast<double>(a.size());
            change.b += b[run][part] / static_cast<double>(a.size());
        }
    }
    change.delta = stats::mean_of(gaps);
    return change;
}

std::vector<Cause> memory_causes(const Round& round, const Question& question) {
    return MemoryRanking(round, question).run();
}

}  // namespace perfgap::causes
