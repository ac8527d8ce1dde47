#pragma once

#include <memory>
#include <variant>

#include "heap/values.h"
#include "heap/window.h"

namespace perfgap::heap::sql {

// Null, a number or text.
using Datum = std::variant<std::monostate, int64_t, double, std::string>;

struct Answer {
    std::vector<std::string> columns;
    std::vector<std::vector<Datum>> rows;
    uint64_t count = 0;  // of all rows
};

// Runs one statement, which can only read, and keeps some of its rows.
Answer run_query(const Values& values, std::string_view statement, Window window);

// A line for each table and function.
std::string describe_schema(RuntimeId runtime = RuntimeId::hotspot);

}  // namespace perfgap::heap::sql
