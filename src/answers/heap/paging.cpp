#include "answers/heap/paging.h"

#include "answers/heap/cells.h"
#include "base/units.h"

namespace perfgap::answers {
namespace {

constexpr size_t most_unasked_object_rows = 10'000;

bool is_chosen_table(const report::Table& table, const HeapRequest& request) {
    const std::optional<std::string>& chosen = request.presentation.render.table;
    return chosen && to_lower(*chosen) == table.key;
}

}  // namespace

heap::Window row_window(const report::Table& table, const HeapRequest& request) {
    const Presentation& presentation = request.presentation;
    if (!presentation.render.table || is_chosen_table(table, request))
        return {request.skip, presentation.rows_needed(table)};
    return {0, presentation.with_page ? presentation.rows_needed(table) : 0};
}

heap::Window object_window(const report::Table& table, const HeapRequest& request) {
    heap::Window window = row_window(table, request);
    if (!request.presentation.render.limit) window.limit = std::min(window.limit, most_unasked_object_rows);
    return window;
}

bool wants_next_row(report::Table& table, heap::Window window) {
    if (table.rows_skipped < window.skip) {
        ++table.rows_skipped;
        return false;
    }
    if (table.rows.size() < window.limit) return true;
    ++table.rows_not_built;
    return false;
}

void count_other_rows(report::Table& table, heap::Window window, uint64_t total) {
    table.rows_skipped = std::min<uint64_t>(total, window.skip);
    table.rows_not_built = total - std::min<uint64_t>(total, table.rows_skipped + table.rows.size());
}

void add_object_table(report::Document& document, report::Table table, uint64_t total, const HeapRequest& request) {
    count_other_rows(table, object_window(table, request), total);
    if (table.rows_not_built > 0 && !request.presentation.render.limit &&
        table.rows.size() == most_unasked_object_rows) {
        document.warnings.push_back(fmt::format("the table '{}' has {}{} of {}; --limit 0 gives all", table.key,
                                                table.rows_skipped == 0 ? "the first " : "",
                                                format_number(most_unasked_object_rows), number_of(total, "row")));
    }
    document.tables.push_back(std::move(table));
}

void skip_in_chosen_table(report::Document& document, const HeapRequest& request) {
    for (report::Table& table : document.tables) {
        if (!is_chosen_table(table, request)) continue;
        const size_t more = std::min(request.skip - table.rows_skipped, table.rows.size());
        table.rows.erase(table.rows.begin(), table.rows.begin() + static_cast<ptrdiff_t>(more));
        table.rows_skipped += more;
    }
}

}  // namespace perfgap::answers
