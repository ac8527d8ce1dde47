#pragma once

#include <sqlite3.h>

#include "heap/queries/containers.h"
#include "heap/queries/inverse.h"
#include "heap/sql/database.h"

// The heap as SQLite sees it.
namespace perfgap::heap::sql {

// What the tables and functions share. The costly parts are made when first needed.
class Heap {
public:
    explicit Heap(const Values& of) : values(of), graph(of.graph()) {}

    const Containers& containers();
    const Inverse& referrers();
    const Inverse& dominated();
    const std::vector<InstanceField>& fields_of(ClassId type);
    // These two are valid until the next call.
    const ruby::Record& ruby_record(ObjectId id);
    const std::vector<Containers::Entry>& entries(ObjectId id);

    // `none` unless the value is the address of an object, as text or as a number.
    ObjectId object_at(sqlite3_value* address) const;

    Datum address_of(ObjectId id) const { return id == none ? Datum{} : format_address(graph.addresses[id]); }
    // A primitive; the content of a string or box; the address of any other object.
    Datum datum_of(const Value& value) const;
    // Of a string, a box, an enum constant, a thread or a class; null for others.
    Datum content_of(ObjectId id) const;

    const Values& values;
    const Graph& graph;

private:
    std::optional<Containers> containers_;
    std::optional<Inverse> referrers_, dominated_;
    std::map<ClassId, std::vector<InstanceField>> fields_;
    std::map<ObjectId, std::vector<Containers::Entry>> recent_entries_;
    std::pair<ObjectId, ruby::Record> latest_record_{none, {}};
};

// "0x7f00", or the decimal digits that SQLite makes of the number 0x7f00.
std::optional<uint64_t> address_in(std::string_view text);

inline Datum whole(uint64_t number) { return static_cast<int64_t>(number); }

std::string_view text_of(sqlite3_value* value);
void set_result(sqlite3_context* context, const Datum& datum);

// These return SQLite's result code.
int add_tables(sqlite3* database, Heap& heap);
int add_functions(sqlite3* database, Heap& heap);

std::string describe_tables();
std::string describe_functions();

}  // namespace perfgap::heap::sql
