#include "answers/profile/leak_sentences.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "answers/profile/memory_view.h"
#include "base/units.h"
#include "profile/matching.h"
#include "profile/views/held.h"

namespace perfgap::answers {
namespace {

using profile::LeakSite;
using profile::Pattern;
using recording::Event;

class LeakWording {
public:
    LeakWording(const profile::Profile& profile, const profile::Leaks& leaks, double z)
        : profile_(profile), leaks_(leaks), z_(z) {}

    std::vector<std::string> sentences() && {
        if (leaks_.sites.empty() || !leaks_.sites.front().growth.is_leak()) {
            tell_of_no_leak();
        } else {
            tell_of_leaks();
        }
        if (leaks_.seconds < 5) say("So short a run cannot tell start-up from a leak; record for longer.");
        return std::move(sentences_);
    }

private:
    template <typename... Arguments>
    void say(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
        sentences_.push_back(fmt::format(text, std::forward<Arguments>(arguments)...));
    }

    std::string place(const LeakSite& site) const {
        std::string name = name_of_site(profile_, site);
        const std::string& file = profile_.names[site.frame.library];
        if (site.frame.line == 0) return name;
        if (file.empty() || name.ends_with(')')) return fmt::format("{}, line {}", name, site.frame.line);
        return fmt::format("{}, {}:{}", name, file.substr(file.rfind('/') + 1), site.frame.line);
    }

    std::string holding(const LeakSite& site) const {
        const profile::WeightEstimate bytes = profile::amount_of(site.held, z_);
        const std::string count = format_number(std::round(site.objects));
        std::string text = format_bytes(bytes.value);
        if (site.event == Event::classes) text = "roughly " + text;
        if (bytes.high > 1.001 * bytes.low) text += fmt::format(" ({})", describe_reach(bytes));
        if (site.event == Event::direct) text += " of direct buffers";
        if (site.event == Event::unfreed) text += " of native memory, through " + profile_.names[site.main_type];
        if (site.event == Event::threads) text += fmt::format(" in the stacks of {} threads", count);
        if (site.event == Event::classes) text += fmt::format(" in {} classes", count);
        if (site.processes > 1) text += fmt::format(" over {} processes", site.processes);
        return text;
    }

    static std::string rate(const LeakSite& site) {
        const profile::WeightEstimate growth = site.growth.rate.value_or(profile::WeightEstimate{});
        return fmt::format("{}/s ({})", format_bytes(growth.value), describe_reach(growth));
    }

    std::string how_to_examine() const {
        const bool is_jvm = std::ranges::any_of(
            profile_.processes, [](const profile::Process& process) { return process.runtime.kind().is_jvm; });
        return fmt::format("To decide, let the program end while it is recorded, or {}.",
                           is_jvm ? "add --collect to `record`, which pauses it once"
                                  : "have it call GC.start shortly before the recording ends");
    }

    void tell_of_leaks() {
        const LeakSite& first = leaks_.sites.front();
        if (first.grows()) {
            say("The likeliest leak is {}: it grows by {} and holds {}.", place(first), rate(first), holding(first));
            say("{}{} all through {}. A cache that is not yet full looks the same.",
                first.caller == NameId::empty ? "It " : "Called from " + profile_.names[first.caller] + ", it ",
                first.growth.pattern == Pattern::swells ? "has enlarged an array, string or table"
                                                        : "has added to what stays",
                format_seconds(first.growth.seconds));
            if (first.freed_at_exit) say("The program let go of it only when it ended.");
        } else {
            say("The leak may be {}: it seems to grow by {} and to hold {}.", place(first), rate(first),
                holding(first));
            if (first.freed_at_exit) {
                say("That was gone when the program ended, and may have been garbage before. To decide, have it "
                    "collect its whole heap near its end, or stop a JVM with SIGTERM while it works.");
            } else {
                say("That may be garbage: the whole heap was not collected near the end. {}", how_to_examine());
            }
        }
        list_others("Also growing", &LeakSite::grows);
        list_others("Perhaps growing, unless it is garbage", &LeakSite::may_grow);
    }

    void list_others(std::string_view title, bool (LeakSite::*is_listed)() const) {
        constexpr size_t most_listed = 3;
        std::vector<std::string> named;
        size_t count = 0;
        for (const LeakSite& site : std::span(leaks_.sites).subspan(1)) {
            if (!(site.*is_listed)() || ++count > most_listed) continue;
            const std::string kind =
                site.event == Event::live ? "" : fmt::format(" [{}]", profile::memory_kind(site.event));
            named.push_back(fmt::format("{}{}, by {}", place(site), kind, rate(site)));
        }
        if (count > most_listed) named.push_back(fmt::format("and {} more", count - most_listed));
        if (count > 0) say("{}: {}.", title, fmt::join(named, "; "));
    }

    static std::string_view why_no_leak(Pattern pattern) {
        switch (pattern) {
            case Pattern::start_up:
                return "which it made at start-up";
            case Pattern::levelled_off:
                return "which has stopped growing";
            case Pattern::turns_over:
                return "in which new objects replace old ones, as in a full cache";
            case Pattern::late:
                return "which it made too near the end to tell whether it stays";
            case Pattern::slight:
                return "which grows too little to tell from warming up";
            case Pattern::unclear:
                return "which may still be growing";
            default:
                return "with too few samples to tell whether it grows";
        }
    }

    void tell_of_no_leak() {
        if (!leaks_.is_examined) {
            say("This recording cannot tell whether the program leaks, because its whole heap was not collected near "
                "the end. {}",
                how_to_examine());
        } else {
            say("No leak was found in {}. One of less than about {}/s would take longer to show.",
                format_seconds(leaks_.seconds), format_bytes(leaks_.least_rate));
        }
        if (leaks_.sites.empty()) return;
        const LeakSite& largest = leaks_.sites.front();
        say("The most is held by {}: {}, {}.", place(largest), holding(largest), why_no_leak(largest.growth.pattern));
        const auto slight =
            std::ranges::find(leaks_.sites, Pattern::slight, [](const LeakSite& site) { return site.growth.pattern; });
        if (slight != leaks_.sites.end())
            say("{}, gains {}, which is too little to tell from warming up.", place(*slight), rate(*slight));
        const auto unclear = std::ranges::find_if(leaks_.sites, [](const LeakSite& site) {
            return site.growth.pattern == Pattern::unclear && site.held.weight > 4 * profile::least_bytes_of_leak;
        });
        if (unclear != leaks_.sites.end()) {
            say("Many old objects of {}, are still there, as in a leak or a cache that is filling. A recording twice "
                "as "
                "long would tell which.",
                place(*unclear));
        }
        if (leaks_.idle_seconds > leaks_.seconds / 3) {
            say("The program was idle for the last {}, and a leak shows only while it works.",
                format_seconds(leaks_.idle_seconds));
        }
    }

    const profile::Profile& profile_;
    const profile::Leaks& leaks_;
    double z_;
    std::vector<std::string> sentences_;
};

}  // namespace

std::string name_of_site(const profile::Profile& profile, const LeakSite& site) {
    if (site.frame.symbol == NameId::empty) return std::string(profile::no_stack);
    const std::string& symbol = profile.names[site.frame.symbol];
    return is_ruby(site.frame.kind) ? profile::stable_ruby_symbol(symbol) : symbol;
}

std::string_view describe_pattern(const LeakSite& site) {
    static constexpr auto names = std::to_array<std::string_view>(
        {"accumulates", "swells", "slight", "start-up", "levelled off", "turns over", "late", "too few", "unclear"});
    return site.may_grow() ? "unconfirmed" : names[index_of(site.growth.pattern)];
}

std::vector<std::string> leak_sentences(const profile::Profile& profile, const profile::Leaks& leaks, double z) {
    return LeakWording(profile, leaks, z).sentences();
}

}  // namespace perfgap::answers
