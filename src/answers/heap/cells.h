#pragma once

#include "answers/heap/paging.h"
#include "base/text.h"
#include "heap/queries/origins.h"

// The cells, tables and phrases that the answers about a dump have in common.
namespace perfgap::answers {

// Starts a private report with the dump's warnings and the fact `partial`.
report::Document heap_document(std::string title, const heap::Description& description);

// By its address, or the object of a class by the name of that.
heap::ObjectId object_named(const heap::Values& values, std::string_view text);

report::Cell address_cell(uint64_t address);
report::Cell object_address_cell(const heap::Graph& graph, heap::ObjectId id);  // blank for `none`
report::Cell reachability_cell(heap::State state);

// By name, package and loader; all if the choice has none of them. Throws if it leaves no class.
heap::ClassSet chosen_classes(const ClassChoice& choice, const heap::Description& description);
// Throws if the choice names origins and the dump has none.
heap::OriginFilter origin_filter(const ClassChoice& choice, const heap::Description& description);

inline constexpr auto census_tables =
    std::to_array<const char*>({"classes", "packages", "loaders", "sites", "files", "gems", "generations"});

// "1 object", "1,200 objects"
std::string number_of(uint64_t count, std::string_view noun);

report::Cell signed_cell(report::Cell cell);
// Scripts get numbers as numbers, and strings whole and without quotes.
report::Cell value_cell(const heap::Values& values, const std::optional<heap::Value>& value);
// The same for the content of a string or box, and a preview for other objects.
report::Cell content_cell(const heap::Values& values, heap::ObjectId id);

// Blank where the object was not traced.
report::Cell site_cell(const heap::ruby::Record& record);
report::Cell method_cell(const heap::ruby::Record& record);
report::Cell generation_cell(const std::optional<uint64_t>& generation);

// Objects and bytes for each state that has any.
report::Table states_table(const heap::ClassTotals& totals);

inline constexpr auto boot_loader_title = "boot";
// That, or the loader's class and address.
std::string loader_title(const heap::Values& values, uint64_t address);
report::Cell loader_cell(const heap::Values& values, uint64_t address);

std::string without_dead_objects(const heap::Description& description);

}  // namespace perfgap::answers
