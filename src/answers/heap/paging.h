#pragma once

#include "answers/heap/heap.h"
#include "heap/window.h"

// An answer builds only those rows of a long table that --skip, --limit and --table leave.
namespace perfgap::answers {

heap::Window row_window(const report::Table& table, const HeapRequest& request);

// The same for tables that could have a row for each of millions of objects. Formats that otherwise give all rows are
// cut too.
heap::Window object_window(const report::Table& table, const HeapRequest& request);

// Whether the table's next row is in the window. If it is not, it is counted.
bool wants_next_row(report::Table& table, heap::Window window);

// For a table that has the rows of a window, of `total` rows.
void count_other_rows(report::Table& table, heap::Window window, uint64_t total);

// Adds a table with the rows of object_window, and warns if it was cut unasked.
void add_object_table(report::Document& document, report::Table table, uint64_t total, const HeapRequest& request);

// Short tables are built whole, and --skip applies to one only if --table names it.
void skip_in_chosen_table(report::Document& document, const HeapRequest& request);

}  // namespace perfgap::answers
