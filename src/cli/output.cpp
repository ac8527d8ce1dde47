#include "cli/output.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/destination.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace perfgap::cli {
namespace {

report::Format parse_format(std::string_view text) {
    const std::string name = to_lower(text);
    if (name == "text") return report::Format::text;
    if (name == "json") return report::Format::json;
    if (name == "csv") return report::Format::csv;
    if (name == "markdown" || name == "md") return report::Format::markdown;
    throw UsageError("'{}' is not a format; use text, json, csv or markdown, or --html FILE for a page", text);
}

// "99%", "99" and "0.99" all mean the same.
double parse_confidence(const std::string& text) {
    const double fraction = parse_fraction(text);
    const double confidence = fraction < 0.01 && !text.ends_with('%') ? fraction * 100 : fraction;
    if (confidence < 0.5 || confidence > 0.999999)
        throw UsageError("'{}' is not a confidence between 50% and 99.9999%", text);
    return confidence;
}

int parse_rows_of_a_view(const std::string& text) {
    constexpr int most = 10'000;
    const int rows = parse_count(text);
    if (rows < 1 || rows > most) throw UsageError("a page takes from 1 to {} rows", format_number(most));
    return rows;
}

report::RenderOptions for_standard_output(report::RenderOptions options) {
    winsize terminal{};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) == 0) {
        options.width = terminal.ws_col;
        options.color = environment("NO_COLOR").empty() && environment("TERM") != "dumb";
    }
    return options;
}

Destination page_destination(const Path& name) { return {name, {"a page that perfgap wrote", report::is_page}}; }

// `compare` makes its run directory, and the page may go there.
bool folder_is_still_to_come(const Path& page, const Command& command) {
    const Path runs = command.value_of("--out"), folder = absolute(page).parent_path();
    if (runs.empty() || exists(folder)) return false;
    return *absolute(runs).lexically_normal().lexically_relative(folder.lexically_normal()).begin() != "..";
}

Command::Setter page_setter(const Command& command, OutputOptions& options) {
    return [command, &options](const std::string& name) {
        if (!name.empty() && !folder_is_still_to_come(name, command)) page_destination(name);
        options.html_file = name;
        options.with_page = !name.empty();
    };
}

}  // namespace

std::string_view environment(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

void add_output_options(Command& command, OutputOptions& options) {
    const bool is_terminal = command.front_end().is_terminal();
    options = command.front_end().default_output();
    options.front_end = &command.front_end();
    if (is_terminal) {
        command
            .option("--format", "text|json|csv|markdown", "The default is text", parsed(options.format, parse_format))
            .option("--html", "FILE", "Also write a self-contained page", page_setter(command, options));
    }
    const auto parse_limit = [is_terminal](const std::string& text) {
        return is_terminal ? parse_count(text) : parse_rows_of_a_view(text);
    };
    command.option("--limit", "N", "Rows per table; 0 means all", parsed(options.render.limit, parse_limit))
        .option("--table", "NAME", "Give only this table", [&options](const auto& key) { options.render.table = key; });
}

void add_page_option(Command& command, OutputOptions& options) {
    if (command.front_end().is_terminal())
        command.option("-o,--output", "FILE", "The page to write; the same as --html", page_setter(command, options));
}

void add_confidence_option(Command& command, std::optional<double>& confidence) {
    command.option("--confidence", "PERCENT", "Of all intervals (default 95%)", parsed(confidence, parse_confidence));
}

void emit(const report::Document& document, const OutputOptions& options) {
    options.front_end->show(document, options);
}

void print_and_write(const report::Document& document, const OutputOptions& options) {
    const auto print = [&] {
        const report::Document brief{.headline = document.headline};
        const report::Document& printed = options.headline_only ? brief : document;
        write_all(STDOUT_FILENO, report::render(printed, options.format, for_standard_output(options.render)),
                  "standard output");
        for (const std::string& warning : report::warnings_said_once(document)) warn(warning);
    };
    // The page comes first, since a reader such as `head` may end us. If it cannot be written, the result still shows.
    try {
        if (!options.html_file.empty()) {
            page_destination(options.html_file)
                .write(report::render(document, report::Format::html, {.limit = options.render.limit}),
                       document.is_private ? Readers::owner : Readers::as_usual);
        }
    } catch (const Error&) {
        print();
        throw;
    }
    print();
}

void tell_user(std::string_view line) { std::fprintf(stderr, "%s\n", printable(line).c_str()); }

void warn(std::string_view message) { std::fprintf(stderr, "warning: %s\n", printable(message, true).c_str()); }

}  // namespace perfgap::cli
