#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "experiment/results/measurements.h"

// Delimited text as spreadsheets and people save it.
namespace perfgap::experiment::csv {

struct Row {
    size_t line = 0;
    std::vector<std::string> cells;  // trimmed, unquoted, and without empty ones at the end
};

struct Sheet {
    char separator = ',';   // a blank stands for any run of blanks
    std::vector<Row> rows;  // without empty rows and comments
};

// Finds the separator: tab, semicolon, bar, comma or blanks.
Sheet split_sheet(std::string_view text, const std::string& file);

// Accepts digits in groups, as in "1,234.5" or "1 234,5".
std::optional<double> parse_cell(std::string_view cell, DecimalMark mark);
bool is_number(std::string_view cell);

// For the logs of JMH and JMeter, which take the locale's decimal mark but never group digits. 0 if it is no number.
double parse_ungrouped(std::string text);

// What the last digit of a written number stands for: 0.01 for "1.50", and 100 for "1.2e3".
double step_of(std::string_view number, DecimalMark mark);
double ungrouped_step_of(std::string_view number);

// The mark that the sheet's numbers use. Throws where "1,234" could mean either, or where they disagree.
DecimalMark find_decimal_mark(const std::vector<Row>& rows, char separator, const std::string& file);

}  // namespace perfgap::experiment::csv
