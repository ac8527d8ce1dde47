#pragma once

#include <functional>
#include <string_view>

#include "answers/presentation.h"
#include "cli/parser.h"

namespace perfgap::cli {

// The options that every analysis takes.
struct OutputOptions : answers::Presentation {
    std::string html_file;
    bool headline_only = false;  // on standard output, as the page has the rest
};

void add_output_options(Command& command, OutputOptions& options);

// For commands whose main output is the page: -o as another name for --html.
void add_page_option(Command& command, OutputOptions& options);

void add_confidence_option(Command& command, std::optional<double>& confidence);

// Prints the document to standard output and its warnings to standard error, and writes the page if asked.
void emit(const report::Document& document, const OutputOptions& options);

// A line on standard error.
void tell_user(std::string_view line);
void warn(std::string_view message);

// Adds the output options, and makes the command show `answer(*request)`.
template <typename Request>
void answer_with(Command& command, const std::shared_ptr<Request>& request,
                 const std::type_identity_t<std::function<report::Document(Request&)>>& answer) {
    const auto output = std::make_shared<OutputOptions>();
    add_output_options(command, *output);
    command.action([request, output, answer] {
        request->presentation = *output;
        emit(answer(*request), *output);
        return 0;
    });
}

}  // namespace perfgap::cli
