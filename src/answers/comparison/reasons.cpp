#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>

#include "answers/comparison/causes.h"
#include "answers/comparison/memory.h"
#include "base/units.h"

namespace perfgap::answers {
namespace {

using causes::Calls;
using causes::Cause;
using causes::JitTrouble;
using causes::Share;

// "3.4 times as often", "12% more often", "40% less often"
std::string compared(double ratio, std::string_view adverb, std::string_view as_much) {
    if (ratio >= 2)
        return fmt::format("{} times as {}",
                           ratio < 10 ? fmt::format("{:.1f}", ratio) : format_number(std::round(ratio)), as_much);
    return fmt::format("{:.0f}% {}{}", std::abs(ratio - 1) * 100, ratio > 1 ? "more" : "less", adverb);
}

std::string mention_in_words(const std::string& name) {
    if (name.ends_with(".<init>")) return "new " + short_name(name.substr(0, name.rfind('.')));
    const bool is_write = name.ends_with('=') && RE2::PartialMatch(name, R"(\w=$)");
    return is_write ? "a write to " + short_name(name.substr(0, name.size() - 1)) : short_name(name);
}

std::string in_words(const std::vector<std::string>& parts) {
    if (parts.size() < 2) return parts.empty() ? "" : parts.front();
    return fmt::format("{} and {}", fmt::join(parts.begin(), parts.end() - 1, ", "), parts.back());
}

class Reasoner {
public:
    Reasoner(const Cause& cause, const CausesView& view)
        : cause_(cause), anatomy_(cause.anatomy), view_(view), grew_(!(cause.delta() < 0)) {}

    std::vector<std::string> run() const {
        std::vector<std::string> reasons;
        if (view_.question.basis == causes::Basis::memory) {
            reasons = std::isnan(cause_.delta()) ? std::vector{edit_in_words()}
                                                 : reasons_for_memory(cause_, view_, edit_in_words());
            reasons.push_back(rivals());
            std::erase(reasons, "");
            return reasons;
        }
        if (cause_.scope == causes::Scope::method) {
            reasons = {replaced(),   jit(),     swapped_class(), edit(),       place(),   rivals(),
                       exceptions(), loading(), calls(),         allocation(), services()};
            if (cause_.kind == causes::Kind::allocation) std::iter_swap(reasons.end() - 3, reasons.end() - 2);
        } else {
            reasons = {unlisted(), places(), services(), loading()};
        }
        const std::vector<std::string> waits = reasons_for_waits(cause_, view_);
        const bool waits_lead = cause_.is_wait() || cause_.kind == causes::Kind::gc;
        reasons.insert(waits_lead ? reasons.begin() : reasons.end() - 1, waits.begin(), waits.end());
        std::erase(reasons, "");
        return reasons;
    }

private:
    bool is_part(double delta, double least) const { return delta / cause_.delta() > least; }
    std::string amount(double delta) const { return view_.amount(delta).shown; }
    const char* more() const { return grew_ ? "more" : "less"; }
    const std::string& slow_side() const { return grew_ ? view_.b_name : view_.a_name; }

    std::string places() const {
        constexpr size_t most = 3;
        std::vector<std::string> parts;
        for (const Share& place : cause_.places) {
            if (parts.size() == most || !is_part(place.delta, 0.03)) continue;
            const bool is_runtime = place.name == causes::collector_name || place.name == causes::compiler_name;
            parts.push_back(fmt::format("{} in {}{}{}", amount(place.delta), is_runtime ? "the " : "",
                                        short_name(place.name),
                                        place.through.empty() ? "" : " (through " + short_name(place.through) + ")"));
        }
        return parts.empty()
                   ? ""
                   : fmt::format("The largest part{} {}.", parts.size() > 1 ? "s are" : " is", in_words(parts));
    }

    std::string unlisted() const {
        if (!is_part(anatomy_.unlisted, 0.5)) return "";
        return fmt::format("No listed symbol explains {}the change in {}.",
                           is_part(anatomy_.unlisted, 0.9) ? "" : "most of ", cause_.name);
    }

    std::string replaced() const {
        return anatomy_.replaces.empty() ? "" : fmt::format("It takes the place of {}.", short_name(anatomy_.replaces));
    }

    std::string place() const {
        // The sentence on a wait says where it is.
        if (cause_.where.empty() || (cause_.is_wait() && !anatomy_.waits_in.empty() && !differs(cause_.code)))
            return "";
        std::string sentence = fmt::format("The {} falls in {}", grew_ ? "cost" : "saving", short_name(cause_.where));
        if (cause_.code_of_where == causes::Code::same) sentence += ", which did not change";
        const Calls calls = cause_.calls_of_where.value_or(Calls{});
        if (calls.a == 0 && calls.b > 0) return fmt::format("{}; only {} calls it.", sentence, view_.b_name);
        if (calls.b == 0 && calls.a > 0) return fmt::format("{}; only {} calls it.", sentence, view_.a_name);
        if (std::abs(calls.b / calls.a - 1) > 0.02)
            sentence += fmt::format("; it is called {}", compared(calls.b / calls.a, " often", "often"));
        return sentence + ".";
    }

    std::string rivals() const {
        if (cause_.rivals.empty()) return "";
        std::vector<std::string> names(cause_.rivals.size());
        std::ranges::transform(cause_.rivals, names.begin(), short_name);
        return fmt::format("It could also be the change in {}.", fmt::join(names, " or "));
    }

    std::string swapped_class() const {
        if (cause_.swapped_class.empty()) return "";
        const auto [with, without] =
            cause_.swapped_in ? std::tie(view_.b_name, view_.a_name) : std::tie(view_.a_name, view_.b_name);
        return fmt::format("{}'s version makes a {}, and {}'s does not.", with, short_name(cause_.swapped_class),
                           without);
    }

    // Whether the change shows in the method's own calls, and is not only set up there.
    bool holds_the_change() const { return is_part(cause_.with_callees.delta.value, 0.25); }

    // Where the profiles cannot say how the method acts, its code may.
    std::string edit() const { return holds_the_change() || !cause_.swapped_class.empty() ? "" : edit_in_words(); }

    std::string edit_in_words() const {
        const auto change = view_.question.code.methods.find(cause_.name);
        if (cause_.code != causes::Code::changed) return "";
        std::vector<std::string> clauses;
        for (const auto& [names, verb] :
             {std::pair(&change->second.lost, "drops"), std::pair(&change->second.gained, "adds")}) {
            constexpr size_t most = 3;
            std::vector<std::string> shown;
            for (const std::string& name : *names) {
                if (shown.size() < most) shown.push_back(mention_in_words(name));
            }
            if (names->size() > most) shown.push_back(fmt::format("{} more", names->size() - most));
            if (!shown.empty()) clauses.push_back(fmt::format("{} {}", verb, in_words(shown)));
        }
        return clauses.empty() ? "" : fmt::format("{}'s version {}.", view_.b_name, fmt::join(clauses, ", and "));
    }

    std::string calls() const {
        const std::string caller = anatomy_.caller.empty() ? "" : ", mostly from " + short_name(anatomy_.caller);
        const auto [a, b] = cause_.calls.value_or(Calls{});
        if (a + b == 0) return caller.empty() ? "" : fmt::format("Called{}.", caller.substr(1));
        const auto times = [&](double n) {
            return n == 1 ? "once" + view_.per : format_number(n) + " times" + view_.per;
        };
        if (a == 0 || b == 0)
            return fmt::format("Called only in {}, {}{}.", a == 0 ? view_.b_name : view_.a_name, times(a + b), caller);
        const bool is_as_often = std::abs(b / a - 1) < 0.02;
        std::string sentence =
            is_as_often ? fmt::format("Called as often as before ({}{})", times(b), cause_.is_wait() ? caller : "")
                        : fmt::format("Called {} ({}{})", compared(b / a, " often", "often"), times(b), caller);
        const stats::Difference& whole = cause_.with_callees;
        const double each = whole.b / whole.a / (b / a);
        if (!holds_the_change()) return is_as_often ? "" : sentence + ".";
        if (!std::isnormal(each) || (cause_.is_wait() && is_as_often && each > 50) || std::abs(each - 1) < 0.005)
            return sentence + ".";
        if (!is_as_often && std::abs(std::log(each)) < 0.15) return sentence + ", at about the same cost each.";
        return fmt::format("{}, and each call costs {}.", sentence, compared(each, "", "much"));
    }

    std::string jit() const {
        const std::string method = cause_.where.empty() ? "it" : short_name(cause_.where);
        const std::string size = format_number(anatomy_.bytecodes);
        const auto [fewer, most] = std::minmax(anatomy_.compilations.a, anatomy_.compilations.b);
        switch (anatomy_.jit) {
            case JitTrouble::too_large_to_compile:
                return fmt::format(
                    "In {} {} has {} bytes of bytecode. The JIT compiles no method over 8,000, so it is interpreted.",
                    slow_side(), method, size);
            case JitTrouble::interpreted:
                return fmt::format("In {} {} runs in the interpreter for longer.", slow_side(), method);
            case JitTrouble::too_large_to_inline:
                return fmt::format("In {} {} has {} bytes of bytecode, and the JIT inlines no method over 325.",
                                   slow_side(), method, size);
            case JitTrouble::not_inlined:
                return fmt::format("In {} the JIT does not inline {}.", slow_side(), method);
            case JitTrouble::megamorphic:
                return fmt::format("In {} a call in {} is megamorphic: it meets too many classes to be inlined.",
                                   slow_side(), method);
            case JitTrouble::deopts:
                return fmt::format(
                    "In {} {} is deoptimised again and again: the JIT compiles it {:.0f} times, against {:.0f}.",
                    slow_side(), method, most, fewer);
            case JitTrouble::none:
                break;
        }
        return "";
    }

    std::string loading() const {
        if (!is_part(anatomy_.loading, 0.25)) return "";
        return fmt::format("It takes {} {} to load and initialise code{}.", amount(anatomy_.loading), more(),
                           anatomy_.loaded.empty() ? "" : ", mostly of " + anatomy_.loaded);
    }

    std::string exceptions() const {
        const Share& thrown = anatomy_.exceptions;
        // A few more exceptions cost nothing to speak of.
        const bool matter = is_part(anatomy_.throwing, 0.05) || cause_.kind == causes::Kind::exception;
        if (thrown.delta == 0 || !matter) return "";
        return fmt::format("It throws {} {} exceptions{}{}.", format_number(std::round(std::abs(thrown.delta))),
                           grew_ ? "more" : "fewer", view_.per,
                           thrown.name.empty() ? "" : ", mostly " + short_name(thrown.name));
    }

    std::string allocation() const {
        const Share& bytes = anatomy_.bytes;
        if (bytes.delta == 0) return "";
        const bool is_named = !bytes.name.empty() && !bytes.name.starts_with('[');
        const std::string mostly = !is_named ? "" : ", mostly " + short_name(bytes.name);
        if (view_.question.basis == causes::Basis::bytes) return mostly.empty() ? "" : "It is" + mostly.substr(1) + ".";
        return fmt::format("It allocates {} {}{}{}{}.", format_bytes(std::abs(bytes.delta)), more(), view_.per, mostly,
                           is_part(anatomy_.collection, 0.01)
                               ? fmt::format(", which takes {} to collect", amount(anatomy_.collection))
                               : "");
    }

    std::string services() const {
        if (cause_.is_wait() || cause_.kind == causes::Kind::gc) return "";
        const char* whole = grew_ ? "added cost" : "saving";
        if (!anatomy_.services.empty() && is_part(anatomy_.services.front().delta, 0.9)) {
            return fmt::format(
                "Nearly all of the {} is in {}{}.", whole, short_name(anatomy_.services.front().name),
                is_part(anatomy_.kernel, 0.25) ? fmt::format(", with {} in the kernel", amount(anatomy_.kernel)) : "");
        }
        std::vector<std::string> parts;
        for (const Share& service : anatomy_.services) {
            if (parts.size() < 2 && is_part(service.delta, 0.12))
                parts.push_back(fmt::format("{} in {}", amount(service.delta), short_name(service.name)));
        }
        if (is_part(anatomy_.kernel, 0.25)) parts.push_back(fmt::format("{} in the kernel", amount(anatomy_.kernel)));
        return parts.empty() ? "" : fmt::format("The {} includes {}.", whole, in_words(parts));
    }

    const Cause& cause_;
    const causes::Anatomy& anatomy_;
    const CausesView& view_;
    const bool grew_;
};

}  // namespace

std::string short_name(const std::string& method) {
    static const RE2 package(R"(^([a-z_][\w$]*\.)+([A-Z]))");
    std::string name = method;
    RE2::Replace(&name, package, R"(\2)");
    return name;
}

std::vector<std::string> reasons_for(const Cause& cause, const CausesView& view) { return Reasoner(cause, view).run(); }

}  // namespace perfgap::answers
