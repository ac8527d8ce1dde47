#pragma once

#include <string_view>

#include "cli/parser.h"
#include "report/render.h"

namespace perfgap::cli {

// The options that every analysis takes.
struct OutputOptions {
    report::Format format = report::Format::text;
    std::string html_file;
    report::RenderOptions render;
};

// A page that could not be written, or must not, is refused while the command line is read.
void add_output_options(Command& command, OutputOptions& options);

// For commands whose main output is the page: -o as another name for --html.
void add_page_option(Command& command, OutputOptions& options);

void add_confidence_option(Command& command, std::optional<double>& confidence);

// How many rows of the table any of the outputs will show; a command need not build more.
size_t rows_needed(const report::Table& table, const OutputOptions& options);

// Prints the document to standard output and its warnings to standard error, and writes the page if asked.
void emit(const report::Document& document, const OutputOptions& options);

// A line on standard error.
void tell_user(std::string_view line);
void warn(std::string_view message);

}  // namespace perfgap::cli
