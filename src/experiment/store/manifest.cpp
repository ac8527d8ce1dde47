#include "experiment/store/manifest.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <array>
#include <cstdlib>
#include <random>

#include "base/text.h"
#include "experiment/code/survey.h"

namespace perfgap::experiment {
namespace {

using Design = std::map<std::string, std::string>;

// How commands and environment values are written down: masked for the store, or as they are for the fingerprint.
struct Wording {
    const Redactor* redactor = nullptr;

    std::string text(std::string_view plain) const { return printable(plain, true); }
    std::string command(std::string_view plain) const {
        return text(redactor != nullptr ? redactor->command(plain) : plain);
    }
    std::string operator()(const os::Environment& env, const std::string& program,
                           const std::string& options = "") const {
        std::string line;
        for (const auto& [name, value] : env) {
            line += text(fmt::format("{}={} ", name, redactor != nullptr ? redactor->value(name, value) : value));
        }
        line += command(trim(program));
        if (!options.empty()) line += "  # with " + text(redactor != nullptr ? redactor->arguments(options) : options);
        return std::string(trim(line));
    }
};

std::string describe_phases(const Load& load) {
    std::vector<std::string> phases;
    phases.reserve(load.phases.size());
    for (const Phase& phase : load.phases) {
        phases.push_back(fmt::format("{} x {} with {} clients{}", phase.repeats,
                                     phase.seconds ? fmt::format("{} s", *phase.seconds) : "auto",
                                     phase.clients.value_or(load.clients), phase.measured ? ", measured" : ""));
    }
    return fmt::format("{}", fmt::join(phases, "; "));
}

Design describe(const Plan& plan, const Wording& words) {
    Design design;
    const auto add = [&](const std::string& what, const std::string& value) {
        if (!value.empty()) design[printable(what)] = value;
    };
    const auto add_program = [&](const std::string& name, const Program& program) {
        add("the command of " + name, words(program.env, program.command, program.options));
        add("the directory of " + name, program.commit.empty() ? words.text(program.directory) : "");
        add("the commit of " + name, program.commit);
        add("the CPUs of " + name, fmt::format("{}", fmt::join(program.cpus, ",")));
    };
    add("the mode", fmt::format("{}, {}", plan.server() ? "server" : "batch",
                                plan.side_by_side ? "side by side" : "one at a time"));
    add("the baseline", printable(plan.variants.front().name));
    for (const Program& variant : plan.variants) add_program(variant.name, variant);
    for (const Program& helper : plan.helpers) add_program("helper " + helper.name, helper);
    for (const OptionSet& set : plan.option_sets) {
        if (!set.name.empty()) add("option set " + set.name, fmt::format("[{}]", words(set.env, "", set.options)));
    }
    add("the environment", words(plan.env, ""));
    add("the build command", words.command(plan.build));
    add("the score pattern", words.text(plan.score_pattern));
    add("the setup hook", words.command(plan.hooks.setup));
    add("the launch_setup hook", words.command(plan.hooks.launch_setup));
    if (plan.server()) {
        add_program("the load", {.command = plan.load.command, .cpus = plan.load.cpus});
        add("the phases", describe_phases(plan.load));
        add("the throughput pattern", words.text(plan.load.patterns.throughput));
    }
    return design;
}

// The masked design is the salt, so that directories from different machines can be compared.
uint16_t fingerprint(const Design& masked, const Design& plain) {
    std::vector<unsigned char> bytes;
    const auto add = [&](std::string_view text) {
        bytes.insert(bytes.end(), text.begin(), text.end());
        bytes.push_back(0);
    };
    static const RE2 variable(R"(\$\{?(\w+))");
    for (const auto& [what, text] : plain) {
        add(masked.at(what));
        add(text);
        std::string name;
        for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, variable, &name);) {
            // Paths and passwords differ between machines that do the same work.
            const char* value = std::getenv(name.c_str());
            if (value != nullptr && *value != '/' && !names_a_secret(name)) add(value);
        }
    }
    // Unlike std::hash, seed_seq gives the same result everywhere.
    std::array<uint32_t, 8> mixed{};
    std::seed_seq(bytes.begin(), bytes.end()).generate(mixed.begin(), mixed.end());
    return static_cast<uint16_t>(mixed.back());
}

}  // namespace

Manifest manifest_for(const Plan& plan) {
    const Redactor redactor = redactor_for(plan);
    const Wording masked{&redactor}, plain;
    std::random_device random;
    Manifest manifest{.id = fmt::format("{:08x}{:08x}", random(), random()),
                      .design = describe(plan, masked),
                      .seed = plan.seed.value_or(random() >> 1),
                      .code = survey_code(plan)};
    manifest.fingerprint = fingerprint(manifest.design, describe(plan, plain));

    Experiment& experiment = manifest.experiment;
    experiment.server = plan.server();
    experiment.side_by_side = plan.side_by_side;
    for (const Program& variant : plan.variants) {
        experiment.variants.push_back(
            {variant.name, masked(variant.env, variant.command, variant.options), printable(variant.revision)});
    }
    experiment.option_sets.clear();
    for (const OptionSet& set : plan.option_sets) experiment.option_sets.push_back(set.name);
    experiment.primary_metric = plan.server() ? "throughput" : "wall";
    if (plan.metric) experiment.name_metrics(*plan.metric);
    experiment.margin = plan.margin.value_or(experiment.margin);
    return manifest;
}

std::string design_difference(const Manifest& first, const Manifest& second) {
    const auto shown = [](const Manifest& manifest, const std::string& what) {
        return manifest.design.contains(what) ? fmt::format("'{}'", manifest.design.at(what)) : "absent";
    };
    for (const Manifest* manifest : {&first, &second}) {
        for (const auto& [what, text] : manifest->design) {
            if (shown(first, what) != shown(second, what)) {
                return fmt::format("{} is {} against {}", what, shown(first, what), shown(second, what));
            }
        }
    }
    return first.fingerprint == second.fingerprint ? "" : "a masked value or a variable differs";
}

}  // namespace perfgap::experiment
