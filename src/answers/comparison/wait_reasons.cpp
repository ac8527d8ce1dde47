#include <fmt/format.h>

#include "answers/comparison/causes.h"
#include "base/units.h"

namespace perfgap::answers {
namespace {

using causes::Calls;
using causes::Cause;
using causes::WaitPart;

std::string threads_text(double threads) {
    return threads < 3 ? fmt::format("{:.1f}", threads) : fmt::format("{:.0f}", threads);
}

std::string wait_sentence(WaitPart part, const Cause& cause, const CausesView& view) {
    const causes::Anatomy& anatomy = cause.anatomy;
    const bool grew = cause.delta() > 0, is_tail = view.question.basis == causes::Basis::stalls;
    const std::string longer =
        is_tail ? fmt::format("{} in the slowest requests", grew ? "longer" : "less")
                : fmt::format("{} {}{}", view.amount(anatomy.in(part)).shown, grew ? "longer" : "less", view.per);
    const bool is_main = anatomy.in(part) / cause.delta() > 0.5;
    const std::string where = anatomy.waits_in.empty() || !is_main ? "" : ", in " + short_name(anatomy.waits_in);
    const std::string holder = anatomy.holder == cause.name ? "this method" : short_name(anatomy.holder);
    switch (part) {
        case WaitPart::io:
            return fmt::format("It waits {} for I/O{}.", longer, where);
        case WaitPart::sleep:
            return fmt::format("It sleeps {}{}.", longer, where);
        case WaitPart::queue:
            if (holder.empty()) return fmt::format("It waits {} on a queue or for other threads{}.", longer, where);
            return fmt::format("It waits {} for a pool that other threads have emptied{}.", longer, where);
        case WaitPart::lock:
            if (holder.empty()) return fmt::format("Threads wait {} for a lock{}.", longer, where);
            return fmt::format("Threads wait {} for a lock that is held in {}.", longer, holder);
        case WaitPart::vm_lock:
            return fmt::format("Other threads wait {} while it holds Ruby's VM lock.", longer);
        case WaitPart::crowding:
            return fmt::format("Other threads wait {} for the CPUs that it takes.", longer);
        case WaitPart::called_collection:
            return "It asks for collections, which stop all threads.";
        default:
            return "";
    }
}

std::string pauses_sentence(const causes::Pauses& pauses, const CausesView& view) {
    const auto of_side = [&](double Calls::* side) {
        if (pauses.count.*side == 0) return std::string("none");
        return fmt::format("{:.3g} {} of {} on average", pauses.count.*side, view.per.empty() ? "a run" : "a second",
                           format_seconds(pauses.seconds.*side / pauses.count.*side));
    };
    return fmt::format("Pauses{}: {} has {}, and {} {}.", pauses.cause.empty() ? "" : " for " + pauses.cause,
                       view.b_name, of_side(&Calls::b), view.a_name, of_side(&Calls::a));
}

}  // namespace

std::vector<std::string> reasons_for_waits(const Cause& cause, const CausesView& view) {
    const causes::Anatomy& anatomy = cause.anatomy;
    if (cause.name == causes::outside_name) {
        const Calls threads = view.question.busy_threads.value_or(Calls{});
        return {fmt::format("{} threads of {} are in a request on average, against {} of {}.", threads_text(threads.b),
                            view.b_name, threads_text(threads.a), view.a_name),
                "The requests wait for a free thread, in the network or in the load generator."};
    }
    if (cause.name == causes::cpu_queue_name)
        return {"Its threads could run, but other processes or the runtime's threads had the CPUs."};
    if (anatomy.threads) {
        return {fmt::format("It does about the same work, but on {} threads at a time in {}, against {} in {}.",
                            threads_text(anatomy.threads->b), view.b_name, threads_text(anatomy.threads->a),
                            view.a_name)};
    }
    std::vector<std::pair<double, WaitPart>> parts;
    for (size_t part = 0; part < causes::part_count; ++part) {
        if (const double share = anatomy.waited[part] / cause.delta(); share > 0.15)
            parts.emplace_back(-share, static_cast<WaitPart>(part));
    }
    std::ranges::sort(parts);
    std::vector<std::string> reasons;
    reasons.reserve(parts.size() + 1);
    for (const auto& [share, part] : parts) reasons.push_back(wait_sentence(part, cause, view));
    if (anatomy.pauses) reasons.push_back(pauses_sentence(*anatomy.pauses, view));
    return reasons;
}

}  // namespace perfgap::answers
