#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "report/figures.h"

namespace perfgap::report {

// Empty and non-finite values are null in JSON and blank elsewhere.
using Value = std::variant<std::monostate, bool, int64_t, double, std::string>;

enum class Tone { plain, good, bad, muted };

// JSON and CSV give `value`. Text, Markdown and HTML give `shown`, or the value where that is empty.
struct Cell {
    Value value;
    std::string shown;
    Tone tone = Tone::plain;
    uint64_t object = 0;  // the address of the heap object that the cell can link to
};

Cell text(std::string value, Tone tone = Tone::plain);
Cell count(int64_t value);
Cell number(double value);
Cell seconds(double value);
Cell bytes(int64_t value);
Cell percent(double fraction, bool with_sign = false);  // the value is in percent
Cell flag(bool value);

// Scripts want `low` and `high`; people want one column that says "3.2 to 5.0".
enum class Audience { everyone, scripts, people };

struct Column {
    std::string key;    // in JSON and CSV
    std::string title;  // for people; the key where empty
    Audience audience = Audience::everyone;
};

// How a reader may sort a table. A group is a run of rows with the same value in the first column.
enum class Sorting { free, within_groups, none };

struct Table {
    std::string key;
    std::string title;
    std::string note;
    std::vector<Column> columns;
    std::vector<std::vector<Cell>> rows;
    size_t rows_not_built = 0;  // rows beyond the limit that the command counted but did not add
    size_t default_limit = 20;  // rows that text and Markdown show without --limit; 0 means all
    bool detail = false;        // left out of text, folded away in Markdown and HTML
    size_t rows_skipped = 0;    // rows before the first, which the request asked to pass over
    Sorting sorting = Sorting::free;
};

struct Fact {
    std::string key;    // in the JSON summary; empty if for people only
    std::string title;  // empty if for scripts only
    Cell cell;
};

// One entry of a ranked answer, with the sentences that back it.
struct Finding {
    std::string share, amount, title;  // "95%", "+290 ms (255 to 325)", and what it is
    std::vector<std::string> reasons;
    Tone tone = Tone::plain;
    std::vector<std::string> diff;  // lines of code, each after its + or -

    // For a page.
    std::string symbol;  // its frames in the flame graph
    struct Source {
        uint32_t first_line = 0, marked_line = 0;
        std::vector<std::string> lines;
    } source;

    std::string heading() const;
};

struct Document {
    std::string title;
    std::vector<Fact> sides;            // what was compared; in HTML only, since a page is passed on
    std::vector<std::string> headline;  // the answer in sentences; `summary.headline` in JSON
    std::vector<Finding> findings;      // they follow it, also in JSON
    std::vector<std::string> closing;   // and then these sentences
    std::vector<Fact> summary;
    std::vector<Table> tables;
    std::vector<Figure> figures;  // in HTML only
    std::vector<std::string> warnings;
    bool is_private = false;  // only its owner may read a file of it
};

}  // namespace perfgap::report
