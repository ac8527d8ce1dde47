#include "profile/views/stalls.h"

#include <fmt/core.h>

#include <cmath>

#include "answers/profile/lanes.h"
#include "base/error.h"
#include "base/units.h"

namespace perfgap::answers {
namespace {

class StallReport {
public:
    explicit StallReport(const profile::Profile& profile) : profile_(profile), origin_(time_span(profile).begin) {}

    std::vector<std::string> sentences(const profile::Stall& stall) const {
        constexpr auto doings = std::to_array<std::string_view>(
            {"waited for I/O", "slept", "waited for another thread", "waited for a lock", "waited for Ruby's VM lock"});
        const std::string& name = profile_.names[stall.name];
        const std::string what =
            stall.wait ? fmt::format("{} {}{}{}", thread_name(stall.wait->thread),
                                     doings[static_cast<size_t>(stall.wait->kind)], name.empty() ? "" : " in ", name)
                       : fmt::format("all threads paused for {}", name);
        std::vector<std::string> said{fmt::format("The longest stall lasted {}, from {}: {}.",
                                                  format_seconds(stall.seconds()),
                                                  format_seconds(since_start(stall.time.begin)), what)};
        if (stall.usual_seconds > 0)
            said.push_back(fmt::format("That usually takes {}.", format_seconds(stall.usual_seconds)));
        if (stall.waker) {
            const std::string& method = profile_.names[stall.waker_method];
            said.push_back(fmt::format("It was ended by {}{}{}.", thread_name(*stall.waker),
                                       method.empty() ? "" : ", in ", method));
        }
        return said;
    }

    report::Table table(const std::vector<profile::Stall>& stalls) const {
        report::Table table{.key = "stalls",
                            .title = "The longest wait in each method, and the longest pause of each cause",
                            .columns = {{"name", "Where"},
                                        {"kind", "Kind"},
                                        {"seconds", "Longest"},
                                        {"from", "From"},
                                        {"to", "", report::Audience::scripts},
                                        {"thread", "Thread"},
                                        {"usual_seconds", "Usually"},
                                        {"count", "Times"},
                                        {"waker", "Ended by"},
                                        {"waker_method", "", report::Audience::scripts}},
                            .default_limit = 10};
        for (const profile::Stall& stall : stalls) {
            const auto& wait = stall.wait;
            table.rows.push_back({report::text(stall.name == NameId::empty ? "(no stack)" : profile_.names[stall.name]),
                                  report::text(std::string(wait ? name_of_wait(wait->kind) : "pause")),
                                  report::seconds(stall.seconds()), report::seconds(since_start(stall.time.begin)),
                                  report::seconds(since_start(stall.time.end)),
                                  wait ? report::text(thread_name(wait->thread)) : report::Cell{},
                                  stall.usual_seconds > 0 ? report::seconds(stall.usual_seconds) : report::Cell{},
                                  report::count(std::llround(stall.count)),
                                  stall.waker ? report::text(thread_name(*stall.waker)) : report::Cell{},
                                  stall.waker ? report::text(profile_.names[stall.waker_method]) : report::Cell{}});
        }
        return table;
    }

private:
    double since_start(int64_t time) const { return std::max(static_cast<double>(time - origin_) / 1e9, 0.0); }
    const std::string& thread_name(profile::ThreadId id) const { return profile_.names[profile_.thread(id).name]; }

    const profile::Profile& profile_;
    const int64_t origin_;
};

}  // namespace

report::Document timeline(const ProfileRequest& request) {
    const ProfileView view(request);
    const profile::Profile& profile = view.profile();
    if (!has_times(profile)) throw Error("{} has no times", profile::describe_files(request.files));
    const std::vector<profile::Stall> stalls = find_stalls(profile, filtered_span(request.filter, profile));
    const StallReport words(profile);
    report::Document document = view.new_document("timeline");
    const bool has_waits = std::ranges::any_of(profile.processes, &profile::Process::has_waits);
    const char* without_stalls = !has_waits && profile.samples.contains(profile::events::wall)
                                     ? "Its samples of wall time do not tell how long a wait lasted; `perfgap top -e "
                                       "wall` shows where threads waited."
                                     : "No wait or pause was recorded here.";
    document.headline = stalls.empty() ? std::vector<std::string>{without_stalls} : words.sentences(stalls.front());
    if (!has_waits)
        document.closing.emplace_back("To see every kind of wait, record with `perfgap record -e cpu,wall`.");
    document.tables = {words.table(stalls)};
    if (request.presentation.with_page) document.figures = {lanes_figure(view)};
    return document;
}

}  // namespace perfgap::answers
