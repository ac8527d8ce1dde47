#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

// NOLINTNEXTLINE(readability-identifier-naming): the library's own name
namespace CLI {
class App;
}

namespace perfgap::cli {

class FrontEnd;

// Declares one command's arguments. It hides CLI11, which takes seconds to compile in each file that includes it.
// Targets must outlive the parse; a command keeps them in a shared_ptr that its action captures.
class Command {
public:
    using Setter = std::function<void(const std::string&)>;

    Command subcommand(const std::string& name, const std::string& description);
    Command& footer(const std::string& text);

    Command& hidden();

    struct Parameter {
        std::vector<std::string> names;  // such as -o and --output; none for an argument
        std::string value_name;          // empty for a flag; choices have | between them
        std::string help;
        bool repeats = false;
    };
    struct Listing {
        std::string name, description, footer;
        std::vector<Parameter> arguments, options;
        std::vector<Listing> subcommands;
    };
    Listing listing() const;

    Command& argument(const std::string& name, std::string& target, const std::string& help, bool required = true);
    Command& arguments(const std::string& name, std::vector<std::string>& target, const std::string& help);

    // `names` is like "-o,--output". The setter runs once for each use and may throw a UsageError.
    Command& option(const std::string& names, const std::string& value_name, const std::string& help, Setter set);
    Command& option(const std::string& names, const std::string& value_name, const std::string& help,
                    std::string& target);
    Command& list(const std::string& names, const std::string& value_name, const std::string& help,
                  std::vector<std::string>& target);
    Command& flag(const std::string& names, const std::string& help, bool& target);

    // For setters: what the command line gives another option. Empty if it is not given, or the command has none such.
    std::string value_of(const std::string& name) const;

    FrontEnd& front_end() const { return *front_end_; }

    // The action returns the exit code.
    void action(std::function<int()> run);

private:
    friend int parse_and_run(const std::vector<std::string>&, FrontEnd&, const std::function<void(Command&)>&);
    Command(CLI::App* app, std::function<int()>* chosen, FrontEnd* front_end)
        : app_(app), chosen_(chosen), front_end_(front_end) {}

    CLI::App* app_;
    std::function<int()>* chosen_;
    FrontEnd* front_end_;
};

// The words are those after `perfgap`.
int parse_and_run(const std::vector<std::string>& words, FrontEnd& front_end,
                  const std::function<void(Command&)>& declare);

// A setter that stores what `parse` makes of the text, such as parsed(options->budget, parse_seconds).
template <typename Target, typename Parse>
Command::Setter parsed(Target& target, Parse parse) {
    return [&target, parse](const std::string& text) { target = parse(text); };
}

}  // namespace perfgap::cli
