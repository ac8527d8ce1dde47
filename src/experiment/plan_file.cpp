#include "experiment/plan_file.h"

#include <fmt/ranges.h>
#include <re2/re2.h>
#include <toml++/toml.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "experiment/running/counted_events.h"

namespace perfgap::experiment {
namespace {

// A reader throws a UsageError if the value is wrong, and read_table adds the place.
using Reader = std::function<void(const toml::node&)>;
using Keys = std::map<std::string, Reader, std::less<>>;

Error error_at(const toml::source_region& place, std::string_view message) {
    return Error("{}:{}: {}", place.path ? *place.path : "plan", std::max(place.begin.line, 1U), message);
}

size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char c : from) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i < row.size(); ++i) {
            const size_t replaced = diagonal + (c == to[i - 1] ? 0 : 1);
            diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
        }
    }
    return row.back();
}

std::string suggestion(std::string_view unknown, const Keys& keys) {
    std::vector<std::string> names;
    for (const auto& entry : keys) names.push_back(entry.first);
    const auto distance = [lowered = to_lower(unknown)](const auto& name) { return edit_distance(lowered, name); };
    const std::string closest = std::ranges::min(names, {}, distance);
    if (distance(closest) <= 1 + closest.size() / 4) return fmt::format("did you mean '{}'?", closest);
    return fmt::format("the keys here are {}", fmt::join(names, ", "));
}

void read_table(const toml::node& node, const Keys& keys, std::initializer_list<const char*> required = {}) {
    if (!node.is_table()) throw UsageError("expected a table, written with single brackets");
    for (const auto& [key, value] : *node.as_table()) {
        const auto reader = keys.find(key.str());
        if (reader == keys.end()) {
            throw error_at(key.source(), fmt::format("unknown key '{}'; {}", key.str(), suggestion(key.str(), keys)));
        }
        try {
            reader->second(value);
        } catch (const UsageError& error) {
            throw error_at(value.source(), fmt::format("{}: {}", key.str(), error.what()));
        }
    }
    for (const char* key : required) {
        if (!node.as_table()->contains(key)) throw error_at(node.source(), fmt::format("this table needs '{}'", key));
    }
}

Reader table(Keys keys) {
    return [keys = std::move(keys)](const toml::node& node) { read_table(node, keys); };
}

Reader each(const Reader& read) {
    return [read](const toml::node& node) {
        if (!node.is_array_of_tables()) throw UsageError("expected a list of tables, written with [[double brackets]]");
        std::for_each(node.as_array()->begin(), node.as_array()->end(), read);
    };
}

std::string text_of(const toml::node& node) {
    if (!node.is_string()) throw UsageError("expected text in quotes");
    return node.as_string()->get();
}

std::string text_or_number(const toml::node& node) {
    if (node.is_integer()) return std::to_string(node.as_integer()->get());
    if (node.is_floating_point()) return fmt::format("{}", node.as_floating_point()->get());
    if (!node.is_string()) throw UsageError("expected a number, or text in quotes");
    return text_of(node);
}

Reader text(std::string& target) {
    return [&target](const toml::node& node) { target = text_of(node); };
}

Reader flag(bool& target) {
    return [&target](const toml::node& node) {
        if (!node.is_boolean()) throw UsageError("expected true or false, without quotes");
        target = node.as_boolean()->get();
    };
}

template <typename Target, typename Parse>
Reader value(Target& target, Parse parse) {
    return [&target, parse](const toml::node& node) { target = parse(text_or_number(node)); };
}

// A bare 0.01 could be meant as 1% or as 0.01%.
template <typename Parse>
Reader percentage(std::optional<double>& target, Parse parse) {
    return [&target, parse](const toml::node& node) {
        if (!node.is_string()) throw UsageError("expected a percentage in quotes, like \"1%\"");
        target = parse(text_of(node));
    };
}

Reader pattern(std::string& target, int groups) {
    return [&target, groups](const toml::node& node) { target = checked_pattern(text_of(node), groups); };
}

// One value, or a list of them.
std::string joined(const toml::node& node, std::string_view separator) {
    if (!node.is_array()) return text_or_number(node);
    std::vector<std::string> parts;
    for (const toml::node& part : *node.as_array()) parts.push_back(text_or_number(part));
    return fmt::format("{}", fmt::join(parts, separator));
}

Reader cpus(std::vector<int>& target) {
    return [&target](const toml::node& node) { target = parse_cpus(joined(node, ",")); };
}

Reader options(std::string& target) {
    return [&target](const toml::node& node) { target = joined(node, " "); };
}

Reader environment(os::Environment& target) {
    return [&target](const toml::node& node) {
        if (!node.is_table()) throw UsageError("expected a table, like {{ NAME = \"value\" }}");
        Keys keys;
        for (const auto& entry : *node.as_table()) {
            const std::string name(entry.first.str());
            if (name.empty() || name.find('=') != std::string::npos) throw UsageError("a name is empty or holds '='");
            keys[name] = value(target[name], std::identity());
        }
        read_table(node, keys);
    };
}

Keys program_keys(Program& program) {
    return {{"command", text(program.command)},
            {"options", options(program.options)},
            {"env", environment(program.env)},
            {"directory", text(program.directory)},
            {"cpus", cpus(program.cpus)},
            {"stop", text(program.stop)},
            {"port", value(program.port, parse_port)},
            {"ready_url", value(program.ready.url, parse_ready_url)},
            {"ready_log", pattern(program.ready.log, 0)},
            {"ready_file", text(program.ready.log_file)},
            {"ready_timeout", value(program.ready.timeout, parse_duration)}};
}

Program read_variant(const toml::node& node, Program variant) {
    Keys keys = program_keys(variant);
    keys["name"] = text(variant.name);
    read_table(node, keys);
    if (variant.command.empty()) throw error_at(node.source(), "this variant needs 'command', here or in [defaults]");
    return variant;
}

Program read_helper(const toml::node& node) {
    Program helper;
    Keys keys = program_keys(helper);
    keys["name"] = text(helper.name);
    keys["per_launch"] = flag(helper.per_launch);
    read_table(node, keys, {"name", "command"});
    return helper;
}

OptionSet read_option_set(const toml::node& node) {
    OptionSet set;
    read_table(node, {{"name", text(set.name)}, {"options", options(set.options)}, {"env", environment(set.env)}},
               {"name"});
    return set;
}

Phase read_phase(const toml::node& node) {
    Phase phase;
    read_table(node,
               {{"clients", value(phase.clients, parse_clients)},
                {"seconds", value(phase.seconds, parse_phase_length)},
                {"repeats", value(phase.repeats, parse_runs)},
                {"measure", flag(phase.measured)}},
               {"seconds"});
    if (phase.seconds == 0) throw error_at(node.source(), "a phase must last more than 0 seconds");
    return phase;
}

void read_load(const toml::node& node, Load& load) {
    LoadPatterns& patterns = load.patterns;
    read_table(node,
               {{"command", text(load.command)},
                {"cpus", cpus(load.cpus)},
                {"clients", value(load.clients, parse_clients)},
                {"max_warmup", value(load.max_warmup, parse_duration)},
                {"throughput_pattern", pattern(patterns.throughput, 1)},
                {"operations_pattern", pattern(patterns.operations, 1)},
                {"errors_pattern", pattern(patterns.errors, 1)},
                {"latency_pattern", pattern(patterns.latency, 1)},
                {"latency_p99_pattern", pattern(patterns.latency_p99, 1)}},
               {"command"});
}

Plan read_root(const toml::table& root) {
    Plan plan;
    Program defaults;
    std::vector<const toml::node*> variants;  // read last, as they start from the defaults
    std::vector<OptionSet> option_sets;
    std::vector<Phase> phases;
    read_table(
        root,
        {{"runs", value(plan.stopping.runs, parse_runs)},
         {"budget", value(plan.stopping.budget, parse_duration)},
         {"precision", percentage(plan.stopping.precision, parse_precision)},
         {"side_by_side", flag(plan.side_by_side)},
         {"profile", flag(plan.profile)},
         {"follow_up", flag(plan.follow_up)},
         {"profile_runs", value(plan.profile_runs, parse_count)},
         {"discard", value(plan.discard, parse_count)},
         {"interval", value(plan.interval, parse_interval)},
         {"events", value(plan.events, parse_profiled_events)},
         {"counters", value(plan.counters, parse_counters)},
         {"timeout", value(plan.timeout, parse_duration)},
         {"seed", value(plan.seed, parse_count)},
         {"metric", value(plan.metric, std::identity())},
         {"score_pattern", value(plan.score_pattern, [](const std::string& text) { return checked_pattern(text, 1); })},
         {"margin", percentage(plan.margin, parse_fraction)},
         {"env", environment(plan.env)},
         {"defaults", table(program_keys(defaults))},
         {"hooks", table({{"setup", text(plan.hooks.setup)},
                          {"teardown", text(plan.hooks.teardown)},
                          {"launch_setup", text(plan.hooks.launch_setup)},
                          {"launch_teardown", text(plan.hooks.launch_teardown)}})},
         {"load", [&](const toml::node& node) { read_load(node, plan.load); }},
         {"variant", each([&](const toml::node& node) { variants.push_back(&node); })},
         {"option_set", each([&](const toml::node& node) { option_sets.push_back(read_option_set(node)); })},
         {"helper", each([&](const toml::node& node) { plan.helpers.push_back(read_helper(node)); })},
         {"phase", each([&](const toml::node& node) { phases.push_back(read_phase(node)); })}});
    if (variants.size() < 2) throw error_at(root.source(), "a plan needs two or more [[variant]] tables");
    for (const toml::node* node : variants) plan.variants.push_back(read_variant(*node, defaults));
    if (!option_sets.empty()) plan.option_sets = std::move(option_sets);
    if (!phases.empty()) {
        if (!plan.server()) throw error_at(root["phase"].node()->source(), "phases need a [load] table");
        if (std::ranges::none_of(phases, &Phase::measured)) phases.back().measured = true;
        plan.load.phases = std::move(phases);
    }
    return plan;
}

}  // namespace

Plan read_plan(const Path& path) {
    constexpr size_t largest = 1 << 20;
    const std::string text = read_file(path, largest);
    // toml++ limits the nesting of values, but recurses through a dotted key of any length.
    if (RE2::PartialMatch(
            text, RE2(R"((?m)(^|[\[{,])([ \t]*("([^"\\\n]|\\.)*"|'[^'\n]*'|[\w-]+)[ \t]*\.){32})", RE2::Latin1)))
        throw Error("{} has a key of more than 32 parts", path.string());
    try {
        Plan plan = read_root(toml::parse(text, path.string()));
        plan.plan_directory = std::filesystem::absolute(path).parent_path();
        return plan;
    } catch (const toml::parse_error& error) {
        throw error_at(error.source(), error.description());
    }
}

}  // namespace perfgap::experiment
