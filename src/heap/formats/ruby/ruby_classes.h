#pragma once

#include "heap/formats/address_table.h"
#include "heap/formats/ruby/ruby_record.h"
#include "heap/index/facts.h"
#include "heap/reader.h"

namespace perfgap::heap::ruby {

// A record's type and detail, which name what has no class that a program could see.
using Kind = std::pair<std::string_view, std::string_view>;

struct KindHash {
    size_t operator()(const Kind& kind) const {
        return std::hash<std::string_view>()(kind.second.empty() ? kind.first : kind.second);
    }
};

template <typename Value>
using KindTable = tsl::robin_map<Kind, Value, KindHash>;

// What one pass finds out about classes, which may come before or after their instances.
struct ClassSurvey {
    struct Definition {
        std::string_view type, name, real_class_name;
        uint64_t superclass = 0;
        bool singleton = false;
    };
    struct Instances {
        Kind kind;
        ObjectTotal amount;
    };
    AddressTable<Definition> definitions;  // of classes, modules and ICLASSes
    AddressTable<Instances> by_class;
    KindTable<ObjectTotal> by_kind;

    void add(const Record& record);
    void add(const ClassSurvey& more);
};

struct Catalogue {
    std::vector<Class> classes;
    AddressTable<ClassId> by_address;  // a singleton class leads to the class of its object
    KindTable<ClassId> by_kind;
    uint64_t without_class = 0;  // objects whose class the dump lacks

    ClassId class_of(const Record& record) const;
};

Catalogue catalogue_classes(const DumpFile& file, const ClassSurvey& survey);

// Its one object has the tables of ObjectSpace.trace_object_allocations, which are no part of the program.
bool is_allocation_tracer(const Class& type);

}  // namespace perfgap::heap::ruby
