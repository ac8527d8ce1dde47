// The manual page, made from the commands' own definitions.
#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/commands.h"

namespace perfgap::cli {
namespace {

constexpr std::string_view manual_ending = R"(.SH EXIT STATUS
0 when done, 1 for bad input or a failed run, and 2 for wrong usage.
With \fB\-\-fail\-if\-worse\fR, 3 if the loss is above the limit, and 4 if that is not ruled out.
\fBrecord\fR passes on the status of its command.
.SH FILES
.TP
.I $XDG_CACHE_HOME/perfgap
Indexes of heap dumps and of kernel symbols, which are rebuilt when missing.
.TP
.I $XDG_STATE_HOME/perfgap
The runs of experiments without \fB\-\-out\fR, and the history of the heap shell.
.SH SEE ALSO
The pages in share/doc/perfgap/docs of the installation, one for each task.
)";

// One line of text, in which nothing is taken for markup.
std::string roff_line(std::string_view text) {
    std::string line = text.starts_with('.') ? "\\&" : "";
    for (const char c : text) {
        switch (c) {
            case '\\':
                line += "\\e";
                break;
            case '-':
                line += "\\-";
                break;
            case '\'':
                line += "\\(aq";
                break;
            case '`':
                line += "\\(ga";
                break;
            case '|':
                line += "|\\:";
                break;
            default:
                line += c;
        }
    }
    return line;
}

void print_parameter(const Command::Parameter& parameter) {
    if (!parameter.names.empty() && parameter.names.back() == "--help") return;
    const std::string names = fmt::format("{}{}", fmt::join(parameter.names, ", "), parameter.names.empty() ? "" : " ");
    fmt::print(".TP\n\\fB{}\\fI{}\\fR{}\n{}\n", roff_line(names), roff_line(parameter.value_name),
               parameter.repeats ? "..." : "", roff_line(parameter.help));
}

void print_commands_below(const Command::Listing& parent, const std::string& parent_words) {
    for (const Command::Listing& command : parent.subcommands) {
        const std::string words = fmt::format("{} {}", parent_words, command.name);
        fmt::print(".SS {}\n{}\n", words, roff_line(command.description));
        for (const Command::Parameter& argument : command.arguments) print_parameter(argument);
        for (const Command::Parameter& option : command.options) print_parameter(option);
        if (!command.footer.empty()) {
            fmt::print(".PP\n");
            for (const std::string_view line : split_lines(command.footer)) fmt::print("{}\n.br\n", roff_line(line));
        }
        print_commands_below(command, words);
    }
}

int print_manual(const Command::Listing& root) {
    fmt::print(".TH PERFGAP 1\n.nh\n.ad l\n.SH NAME\nperfgap \\- {}\n", roff_line(root.description));
    fmt::print(".SH SYNOPSIS\n.B perfgap\n.IR COMMAND \" [\" OPTION \"...] [\" ARGUMENT ...]\n.SH COMMANDS\n");
    print_commands_below(root, root.name);
    fmt::print("{}", manual_ending);
    return 0;
}

}  // namespace

void add_manual(Command& root) {
    root.subcommand("manual", "Print the manual page, for `man -l -`").action([root] {
        return print_manual(root.listing());
    });
}

}  // namespace perfgap::cli
