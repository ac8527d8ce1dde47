#include "cli/parser.h"

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "cli/front_end.h"

namespace perfgap::cli {
namespace {

// CLI11 takes a word in brackets, such as the command `[ -f a,b ]`, for a list and splits it. A trailing NUL, which
// no real argument can hold, keeps it whole.
std::string shielded(const std::string& word) { return word.starts_with('[') ? word + '\0' : word; }
std::string unshielded(const std::string& word) { return word.substr(0, word.find('\0')); }

}  // namespace

Command Command::subcommand(const std::string& name, const std::string& description) {
    app_->require_subcommand(0, 1);
    return {app_->add_subcommand(name, description)->require_subcommand(0, 0), chosen_, front_end_};
}

Command& Command::footer(const std::string& text) {
    app_->footer(text);
    return *this;
}

Command& Command::hidden() {
    app_->group("");
    return *this;
}

Command::Listing Command::listing() const {
    const CLI::App& app = *app_;
    Listing listed{app.get_name(), app.get_description(), app.get_footer()};
    for (const CLI::Option* option : app.get_options()) {
        Parameter parameter{.value_name = option->get_positional() ? option->get_name() : option->get_type_name(),
                            .help = option->get_description(),
                            .repeats = option->get_expected_max() > 1};
        for (const std::string& name : option->get_snames()) parameter.names.push_back('-' + name);
        for (const std::string& name : option->get_lnames()) parameter.names.push_back("--" + name);
        if (option->get_expected_max() == 0) parameter.value_name.clear();
        (option->get_positional() ? listed.arguments : listed.options).push_back(std::move(parameter));
    }
    for (CLI::App* below : app_->get_subcommands({})) {
        if (!below->get_group().empty()) listed.subcommands.push_back(Command(below, chosen_, front_end_).listing());
    }
    return listed;
}

Command& Command::argument(const std::string& name, std::string& target, const std::string& help, bool required) {
    const auto keep = [&target](const CLI::results_t& values) {
        target = unshielded(values.front());
        return true;
    };
    app_->add_option(name, CLI::callback_t(keep), help)->required(required)->type_name("");
    return *this;
}

Command& Command::arguments(const std::string& name, std::vector<std::string>& target, const std::string& help) {
    return list(name, "", help, target);
}

Command& Command::option(const std::string& names, const std::string& value_name, const std::string& help, Setter set) {
    const auto set_each = [names, set = std::move(set)](const CLI::results_t& values) {
        try {
            std::ranges::for_each(values, set, unshielded);
        } catch (const UsageError& error) {
            throw UsageError("{}: {}", names.substr(names.find(',') + 1), error.what());
        }
        return true;
    };
    app_->add_option(names, CLI::callback_t(set_each), help)->type_name(value_name)->take_all();
    return *this;
}

Command& Command::option(const std::string& names, const std::string& value_name, const std::string& help,
                         std::string& target) {
    return option(names, value_name, help, [&target](const std::string& value) { target = value; });
}

Command& Command::list(const std::string& names, const std::string& value_name, const std::string& help,
                       std::vector<std::string>& target) {
    const auto keep = [&target](const CLI::results_t& values) {
        std::ranges::transform(values, std::back_inserter(target), unshielded);
        return true;
    };
    app_->add_option(names, CLI::callback_t(keep), help)->type_name(value_name)->expected(1, -1)->allow_extra_args();
    return *this;
}

Command& Command::flag(const std::string& names, const std::string& help, bool& target) {
    app_->add_flag(names, target, help);
    return *this;
}

std::string Command::value_of(const std::string& name) const {
    const CLI::Option* option = app_->get_option_no_throw(name);
    return option == nullptr || option->results().empty() ? "" : unshielded(option->results().back());
}

void Command::action(std::function<int()> run) {
    // A subcommand's callback runs before its parent's.
    app_->callback([chosen = chosen_, run = std::move(run)] {
        if (!*chosen) *chosen = run;
    });
}

int parse_and_run(const std::vector<std::string>& words, FrontEnd& front_end,
                  const std::function<void(Command&)>& declare) {
    CLI::App app("Tells why a program got slower or bigger, with numbers you can quote.", "perfgap");
    app.set_version_flag("--version", "perfgap " PERFGAP_VERSION);
    std::function<int()> chosen;
    Command root(&app, &chosen, &front_end);
    declare(root);
    std::vector<std::string> last_word_first;
    std::transform(words.rbegin(), words.rend(), std::back_inserter(last_word_first), shielded);
    try {
        app.parse(last_word_first);
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        throw UsageError("{}; see --help", error.what());
    }
    if (chosen) return chosen();
    if (front_end.is_terminal()) std::cerr << app.help();
    throw UsageError("name a command");
}

}  // namespace perfgap::cli
