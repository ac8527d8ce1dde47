#pragma once

#include "heap/queries/class_set.h"

// Totals by class, package or loader, which need no look at any object.
namespace perfgap::heap {

enum class CensusBy : uint8_t { type, package, loader, site, file, gem, generation };

// See origins.h.
constexpr bool is_origin(CensusBy by) { return by >= CensusBy::site; }

struct CensusRow {
    ClassId first = none;  // the first of its classes
    uint64_t classes = 0;
    std::string name;                    // empty for a loader
    std::optional<uint64_t> generation;  // of a row that is one
    ObjectTotal all, live, unreachable;
    uint64_t retained = 0;
};

// A row for each group of the set's classes that has objects. Without a graph, `live` and `retained` stay zero.
std::vector<CensusRow> take_class_census(const Description& description, const ClassSet& set, CensusBy by,
                                         const Graph* graph);

// Keeps in the index what the rows of all classes by package and by loader retain.
void store_retained_by_group(const Graph& graph);

// An array belongs to the package of its elements. In Ruby it is the module that a class is nested in.
std::string_view package_name(const Class& type, RuntimeId runtime);

// What an instance's bytes are spent on.
struct InstanceLayout {
    std::array<uint32_t, type_names.size()> fields{};  // how many there are of each Type, with inherited ones
    uint32_t field_bytes = 0, padding_bytes = 0;
};

// Empty for arrays, and where the dump does not describe the fields.
std::optional<InstanceLayout> layout_of(const Description& description, ClassId type);

struct ClassChange {
    std::string name;
    ObjectTotal a, b;

    int64_t objects_delta() const { return static_cast<int64_t>(b.objects - a.objects); }
    int64_t bytes_delta() const { return static_cast<int64_t>(b.bytes - a.bytes); }
};

// By class name, over all loaders, and without the numbers that a VM gives to lambdas, proxies, and hidden and
// anonymous classes.
using AmountsByName = std::map<std::string, ObjectTotal>;
AmountsByName amounts_by_name(const std::vector<Class>& classes, const std::function<ObjectTotal(ClassId)>& amount_of);

// Of all classes in either; the greatest growth first.
std::vector<ClassChange> compare_amounts(const AmountsByName& a, const AmountsByName& b);

}  // namespace perfgap::heap
