#include "heap/queries/field_filter.h"
#include "heap/sql/tables.h"

namespace perfgap::heap::sql {
namespace {

// One call of a function, whose first argument is an object.
struct Call {
    Heap& heap;
    ObjectId object;
    sqlite3_context* context;
    sqlite3_value** arguments;

    // Calls `use` with what `make` makes of the second argument, which SQLite keeps for as long as that stays the same.
    template <typename Make, typename Use>
    Datum with_prepared(Make make, Use use) const {
        using Prepared = decltype(make(std::string_view()));
        if (const void* kept = sqlite3_get_auxdata(context, 1)) return use(*static_cast<const Prepared*>(kept));
        auto made = std::make_unique<Prepared>(make(text_of(arguments[1])));
        Datum result = use(*made);
        sqlite3_set_auxdata(context, 1, made.release(), [](void* old) { delete static_cast<Prepared*>(old); });
        return result;
    }

    template <typename Convert>
    Datum at_path(Convert convert) const {
        const auto make = [&](std::string_view text) {
            return path_in(heap.values, all_classes(heap.graph.classes()), text);
        };
        return with_prepared(make, [&](const FieldPath& path) {
            const auto value = path.read(object);
            return value ? convert(*value) : Datum{};
        });
    }
};

struct Function {
    const char* name;
    int arguments;
    std::string_view usage;
    Datum (*compute)(const Call&);
};

constexpr auto sql_functions = std::to_array<Function>({
    {"field", 2, "field(address, 'path')",
     [](const Call& call) { return call.at_path([&](const Value& value) { return call.heap.datum_of(value); }); }},
    {"ref", 2, "ref(address, 'path')",
     [](const Call& call) {
         return call.at_path([&](const Value& value) { return call.heap.address_of(call.heap.values.target(value)); });
     }},
    {"size", 1, "size(address)",
     [](const Call& call) {
         const auto size = call.heap.graph.description().is_ruby() ? call.heap.values.length(call.object)
                                                                   : call.heap.containers().size(call.object);
         return size ? whole(*size) : Datum{};
     }},
    {"instance_of", 2, "instance_of(address, 'class')",
     [](const Call& call) {
         const Graph& graph = call.heap.graph;
         return call.with_prepared([&](std::string_view name) { return select_classes(graph.classes(), name, true); },
                                   [&](const ClassSet& set) { return whole(set.has[graph.types[call.object]]); });
     }},
});

template <size_t Index>
void call_function(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
    try {
        Heap& heap = *static_cast<Heap*>(sqlite3_user_data(context));
        const ObjectId object = heap.object_at(arguments[0]);
        if (object != none) set_result(context, sql_functions[Index].compute({heap, object, context, arguments}));
    } catch (const std::exception& error) {
        sqlite3_result_error(context, error.what(), -1);
    }
}

}  // namespace

int add_functions(sqlite3* database, Heap& heap) {
    constexpr std::array calls{call_function<0>, call_function<1>, call_function<2>, call_function<3>};
    static_assert(calls.size() == sql_functions.size());
    for (size_t i = 0; i < calls.size(); ++i) {
        const int result =
            sqlite3_create_function(database, sql_functions[i].name, sql_functions[i].arguments,
                                    SQLITE_UTF8 | SQLITE_DETERMINISTIC, &heap, calls[i], nullptr, nullptr);
        if (result != SQLITE_OK) return result;
    }
    return SQLITE_OK;
}

std::string describe_functions() {
    std::string text;
    for (const Function& function : sql_functions) text += fmt::format("  {}\n", function.usage);
    return text;
}

}  // namespace perfgap::heap::sql
