#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "experiment/results/measurements.h"

// Delimited text as spreadsheets and people save it.
namespace perfgap::experiment::csv {

struct Row {
    size_t line = 0;
    std::vector<std::string> cells;  // trimmed, unquoted, and without empty ones at the end

    const std::string& at(size_t column) const {
        static const std::string empty;
        return column < cells.size() ? cells[column] : empty;
    }
};

using RowVisitor = std::function<void(const Row&)>;

// Rows are split as they are visited, so a large file takes no more memory than its numbers. Empty rows are left out.
struct Sheet {
    // Finds the separator: tab, semicolon, bar, comma or blanks.
    Sheet(std::string_view content, std::string name);
    void for_each_row(const RowVisitor& visit) const;
    // A row such as "Total". Where several launches have such a name, it is a benchmark's.
    bool is_summary(const Row& row) const;

    std::string_view text;
    std::string file;
    char separator = '\t';                      // a blank stands for any run of blanks
    std::vector<Row> first_rows;                // enough to tell what the columns are
    std::set<std::string> names_of_benchmarks;  // those of them that look like a summary's
};

class Header;

// A row of a tool's table. Tools may follow the locale, but never group digits.
struct NamedRow {
    const Header& header;
    const Row& row;
    const std::string& file;

    size_t line() const { return row.line; }
    const std::string& operator[](std::string_view column) const;  // empty where there is none
    double number(std::string_view column) const;                  // throws where there is none
};

// Columns go by their metric_key.
class Header {
public:
    explicit Header(Row titles);

    const Row& titles() const { return titles_; }
    bool has(std::string_view column) const { return columns_.contains(column); }
    // Those below the header, without its repeats, comments and notes.
    void for_each_row(const Sheet& sheet, const std::function<void(const NamedRow&)>& visit) const;

private:
    friend NamedRow;
    Row titles_;
    std::map<std::string, size_t, std::less<>> columns_;
};

std::optional<Header> find_header(const Sheet& sheet, std::initializer_list<const char*> columns);

// Accepts digits in groups, as in "1,234.5" or "1 234,5".
std::optional<double> parse_cell(std::string_view cell, DecimalMark mark);
bool is_number(std::string_view cell);

// For the logs of JMH and JMeter, which take the locale's decimal mark but never group digits. 0 if it is no number.
double parse_ungrouped(std::string text);

// What the last digit of a written number stands for: 0.01 for "1.50", and 100 for "1.2e3".
double step_of(std::string_view number, DecimalMark mark);
double ungrouped_step_of(std::string_view number);

// The mark that the sheet's numbers use. Throws where "1,234" could mean either, or where they disagree.
DecimalMark find_decimal_mark(const std::function<void(const RowVisitor&)>& for_each_row, const Sheet& sheet);

}  // namespace perfgap::experiment::csv
