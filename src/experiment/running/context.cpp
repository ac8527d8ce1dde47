#include "experiment/running/context.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "os/waiting.h"

namespace perfgap::experiment {
namespace {

constexpr double default_timeout = 3600;
constexpr double default_idle_timeout = 120;

std::string last_lines(const std::string& output, const Redactor& redactor) {
    constexpr size_t most_lines = 15, searched_bytes = 16 << 10;
    // Masking comes before cutting, so that no secret is cut off from what gives it away.
    const size_t cut = output.size() > searched_bytes ? output.size() - searched_bytes : 0;
    const std::string masked = redactor.output(std::string_view(output).substr(cut));
    auto lines = split_lines(masked);
    if (cut > 0 && !lines.empty()) lines.erase(lines.begin());
    std::erase_if(lines, [](std::string_view line) { return trim(line).empty() || line.starts_with("Picked up "); });
    std::string shown = lines.empty() ? "" : "\nIts last output:";
    for (size_t i = lines.size() - std::min(lines.size(), most_lines); i < lines.size(); ++i) {
        std::string line(lines[i]);
        std::ranges::replace(line, '\t', ' ');
        shown += fmt::format("\n  | {:.300}", printable(line));
    }
    return shown;
}

}  // namespace

std::string Context::expand(const std::string& text) const {
    std::string expanded;
    for (size_t i = 0; i < text.size(); ++i) {
        const size_t close = text[i] == '{' && (i == 0 || text[i - 1] != '$') ? text.find_first_of("{}", i + 1) : i;
        const bool braced = close != std::string::npos && close > i && text[close] == '}';
        const auto known = braced ? placeholders.find(text.substr(i + 1, close - i - 1)) : placeholders.end();
        if (known == placeholders.end()) {
            expanded += text[i];
        } else {
            expanded += known->second;
            i = close;
        }
    }
    return expanded;
}

void Context::set(const os::Environment& variables) {
    for (const auto& [name, value] : variables) environment[name] = expand(value);
}

Context Context::with(const Program& program, const OptionSet& option_set) const {
    Context context = *this;
    context.set(program.env);
    context.set(option_set.env);
    context.cpus = program.cpus;
    context.directory = program.directory;
    const std::string options = expand(std::string(trim(program.options + " " + option_set.options)));
    context.placeholders["options"] = options;
    if (!options.empty() && program.command.find("{options}") == std::string::npos) {
        // The JVM reads this variable after its command line, so these options win.
        std::string& last_options = context.environment["_JAVA_OPTIONS"];
        last_options += (last_options.empty() ? "" : " ") + options;
    }
    return context;
}

Job::Job(std::string role, const std::string& command, const Context& context)
    : ProcessTree({.command = os::keeping_loader(context.expand(command), context.environment),
                   .environment = context.environment,
                   .directory = context.directory,
                   .cpus = context.cpus,
                   .shell = context.shell,
                   .idle_supervisors = context.idle_supervisors}),
      role_(std::move(role)),
      command_(command),
      redactor_(context.redactor),
      timeout_(context.timeout),
      counters_(os::EventCounters::of_commands(supervisor(), context.counters)) {}

JobFailure Job::failure(std::string_view what_happened) const {
    JobFailure failure("{} {}\nCommand: {}{}", role_, what_happened, redactor_->command(trim(command_)),
                       last_lines(output(), *redactor_));
    failure.role = role_;
    return failure;
}

void Job::check_exit() const {
    const os::TreeState now = state();
    if (now.command_exited && now.wait_status != 0) throw failure("failed: it " + os::describe_exit(now.wait_status));
}

void Job::check_time(double expected_seconds) {
    const double limit = expected_seconds + timeout_.value_or(default_timeout);
    if (os::now() - started_ > limit) {
        throw failure(fmt::format("timed out after {}; if it is not hung, raise --timeout", format_seconds(limit)));
    }
    if (!timeout_ && idle_seconds() > expected_seconds + default_idle_timeout) {
        throw failure(
            fmt::format("timed out: it seems hung, having used next to no CPU for {}; if it is not, give --timeout",
                        format_seconds(idle_seconds())));
    }
}

double Job::idle_seconds() {
    constexpr double between_looks = 1, idle_share = 0.02;
    const double now = os::now();
    if (now - last_look_ >= between_looks) {
        const double cpu = usage().cpu;
        if (cpu - cpu_at_last_look_ > idle_share * (now - last_look_)) last_busy_ = now;
        last_look_ = now;
        cpu_at_last_look_ = cpu;
    }
    return last_look_ - last_busy_;
}

void Job::start() {
    started_ = last_busy_ = last_look_ = os::now();
    ProcessTree::start();
}

void Job::start_and_linger() {
    started_ = last_busy_ = last_look_ = os::now();
    ProcessTree::start_and_linger();
}

void Job::run() {
    start();
    os::wait_until([this] {
        if (state().command_exited) return true;
        check_time();
        return false;
    });
    check_exit();
}

}  // namespace perfgap::experiment
