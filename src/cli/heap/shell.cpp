#include <re2/re2.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <set>

#include "answers/heap/cells.h"
#include "cli/heap/commands.h"
#include "cli/output.h"
#include "heap/sql/database.h"
#include "os/line_editor.h"
#include "os/waiting.h"

namespace perfgap::cli {
namespace {

using ShellWords = std::vector<std::string>;

struct ShellOptions {
    std::string dump;
    std::map<std::string, std::string> defaults;  // options for every command
};

void add_shell_commands(Command& root) {
    add_heap_content_commands(root);
    add_heap_retention_commands(root);
}

std::vector<Command::Listing> commands_on_a_dump(FrontEnd& front_end) {
    std::vector<Command::Listing> commands;
    parse_and_run({}, front_end, [&](Command& root) {
        add_shell_commands(root);
        commands = root.listing().subcommands;
        root.action([] { return 0; });
    });
    return commands;
}

// Quotes join words as in a shell, and nothing is expanded.
ShellWords split_shell_line(std::string_view line) {
    static const RE2 piece(R"re((\s*)(?:'([^']*)'|"([^"]*)"|([^\s'"]+)))re", RE2::Latin1);
    ShellWords words;
    re2::StringPiece rest(line.data(), line.size());
    std::string blanks, single, twice, bare;
    while (RE2::Consume(&rest, piece, &blanks, &single, &twice, &bare)) {
        if (words.empty() || !blanks.empty()) words.emplace_back();
        words.back().append(single).append(twice).append(bare);
    }
    if (!trim({rest.data(), rest.size()}).empty()) throw UsageError("a quote is not closed");
    return words;
}

int report_shell_failure(const std::exception& error) {
    std::fprintf(stderr, "perfgap: %s\n", printable(error.what(), true).c_str());
    return dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
}

class HeapShell : public FrontEnd {
public:
    explicit HeapShell(const ShellOptions& options)
        : options_(options),
          dump_(opened(options.dump.starts_with('-') ? "./" + options.dump : options.dump)),
          editor_("heap_history", [this](auto before, auto word) { return completions(before, word); }, warn) {}

    // A script goes on after a failure, and ends with the code of the last one.
    int run() {
        if (editor_.is_interactive()) {
            std::fprintf(stderr, "%s: %s. Type help for the commands; Tab completes.\n",
                         printable(options_.dump).c_str(), answers::number_of(dump_->graph().size(), "object").c_str());
        }
        int last_failure = 0;
        while (const auto line = read_command()) {
            const std::string_view text = trim(*line);
            if (text == "quit" || text == "exit") break;
            try {
                const int code = text.empty() || text.starts_with('#') || text.starts_with("--") ? 0 : run_line(text);
                last_failure = code == 0 ? last_failure : code;
            } catch (const os::Interrupted& interrupted) {
                if (interrupted.signal != SIGINT) return 128 + interrupted.signal;
                report_shell_failure(interrupted);
            } catch (const std::exception& error) {
                last_failure = report_shell_failure(error);
            }
        }
        return editor_.is_interactive() ? 0 : last_failure;
    }

    std::shared_ptr<answers::HeapDump> dump(const std::string& name) override {
        if (name != dump_->name()) return FrontEnd::dump(name);
        const bool was_replaced =
            heap::index_folder_for(heap::file_of_dump(name).value_or(name)) != dump_->graph().index;
        if (was_replaced) dump_ = opened(name);
        return dump_;
    }

private:
    std::shared_ptr<answers::HeapDump> opened(const std::string& name) {
        auto indexed = FrontEnd::dump(name);
        indexed->graph();
        return indexed;
    }

    std::optional<std::string> read_command() {
        std::optional<std::string> line = editor_.read("heap> ");
        while (line && trim(*line).ends_with('\\')) {
            line->erase(line->rfind('\\'));
            line->append("\n").append(editor_.read("  ... ").value_or(""));
        }
        return line;
    }

    static ShellWords words_of(std::string_view line) {
        static const RE2 statement(R"((?is)(?:sql\s+)?((?:select|with|values|explain|pragma)\b.*))", RE2::Latin1);
        std::string query;
        return RE2::FullMatch(std::string(line), statement, &query) ? ShellWords{"sql", query} : split_shell_line(line);
    }

    int run_line(std::string_view line) {
        ShellWords words = words_of(line);
        if (words.empty()) return 0;
        if (words == ShellWords{"help"}) return print_help();
        if (words.front() == "help") words = {words[1], "--help"};
        if (std::ranges::count(commands_, words.front(), &Command::Listing::name) == 0)
            throw UsageError("'{}' is not a command; help lists them", words.front());
        for (const auto& [option, value] : options_.defaults) {
            const auto sets_it = [&, &name = option](const std::string& word) { return word.starts_with(name); };
            if (std::ranges::none_of(words, sets_it)) words.insert(words.end(), {option, value});
        }
        words.insert(words.begin() + 1, dump_->name());
        return run_command(words);
    }

    int run_command(const ShellWords& words) {
        // On a terminal Ctrl-C ends the command, and in a script the shell.
        std::optional<os::InterruptScope> interrupts;
        if (editor_.is_interactive()) interrupts.emplace();
        int code = 0;
        try {
            code = parse_and_run(words, *this, add_shell_commands);
        } catch (...) {
            os::throw_if_interrupted();  // or the signal would end the next command
            throw;
        }
        std::fflush(stdout);
        os::throw_if_interrupted();
        return code;
    }

    int print_help() const {
        std::string text = "Commands, which are given the dump; help COMMAND has their options:\n";
        for (const auto& command : commands_) text += fmt::format("  {:<12} {}\n", command.name, command.description);
        text += "  quit\nA line that starts with SELECT or WITH is SQL. A line that ends with \\ goes on.\n";
        write_all(STDOUT_FILENO, text + heap::sql::describe_schema(dump_->description().runtime), "standard output");
        return 0;
    }

    std::vector<std::string> completions(std::string_view before, std::string_view word) const {
        std::set<std::string> found;
        const auto offer = [&](std::string_view name) {
            if (name.starts_with(word)) found.insert(printable(name));
        };
        if (trim(before).empty() || trim(before) == "help") {
            for (const Command::Listing& command : commands_) offer(command.name);
            for (const std::string_view name : {"help", "quit", "select"}) offer(name);
            return {found.begin(), found.end()};
        }
        for (const heap::Class& type : dump_->description().classes) {
            offer(type.name);
            // The commands understand a name without its package.
            if (!word.empty()) offer(std::string_view(type.name).substr(type.name.rfind('.') + 1));
        }
        return {found.begin(), found.end()};
    }

    const ShellOptions& options_;
    std::shared_ptr<answers::HeapDump> dump_;
    std::vector<Command::Listing> commands_ = commands_on_a_dump(*this);
    os::LineEditor editor_;
};

}  // namespace

void add_heap_shell(Command& heap) {
    const auto options = std::make_shared<ShellOptions>();
    Command command = heap.subcommand("shell", "Run heap commands and SQL on one dump, typed or piped in");
    const auto by_default = [options](const std::string& name) {
        return [options, name](const std::string& value) { options->defaults[name] = value; };
    };
    command.argument("DUMP", options->dump, "A heap dump")
        .option("--format", "text|json|csv|markdown", "For commands that give none", by_default("--format"))
        .option("--limit", "N", "For commands that give none", by_default("--limit"));
    command.action([options] {
        const std::optional<Path> file = options->dump == "-" ? std::nullopt : heap::file_of_dump(options->dump);
        if (!file) throw UsageError("the shell needs its dump in a file, so it cannot come from a pipe or from -");
        return HeapShell(*options).run();
    });
}

}  // namespace perfgap::cli
