#pragma once

#include <functional>
#include <string_view>

#include "cli/front_end.h"
#include "cli/parser.h"

namespace perfgap::cli {

void add_output_options(Command& command, OutputOptions& options);

// For commands whose main output is the page: -o as another name for --html.
void add_page_option(Command& command, OutputOptions& options);

void add_confidence_option(Command& command, std::optional<double>& confidence);

// Shows the document on the front end that the options came from.
void emit(const report::Document& document, const OutputOptions& options);

// Prints the document to standard output and its warnings to standard error, and writes the page if asked.
void print_and_write(const report::Document& document, const OutputOptions& options);

// A line on standard error.
void tell_user(std::string_view line);
void warn(std::string_view message);

// Empty if it is not set.
std::string_view environment(const char* name);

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
