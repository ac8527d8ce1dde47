#pragma once

#include "heap/values.h"
#include "heap/window.h"

namespace perfgap::heap {

// Reads the collections of container_forms.h, and their subclasses. Threads may share one.
class Containers {
public:
    explicit Containers(const Values& values);

    struct Entry {
        std::optional<Value> key;  // of a map
        Value value;
    };

    // A collection's own memory.
    struct Storage {
        uint64_t size = 0;
        ObjectId inner = none;  // the map inside a set
        ObjectId array = none;
        uint64_t capacity = 0;  // the array's length
        uint64_t needed = 0;    // the length that would do for this size
    };

    bool is_container(ClassId type) const { return readings_[type].form != nullptr; }

    std::optional<uint64_t> size(ObjectId id) const;

    // For dumps without fields: the nodes that a plain hash map's table leads to. Empty for other objects.
    std::optional<uint64_t> count_nodes(ObjectId id) const;

    // In the order of iteration for lists, queues, and sorted and linked maps.
    std::vector<Entry> entries(ObjectId id, size_t limit) const;

    struct Page {
        std::vector<Entry> entries;
        std::optional<uint64_t> total;  // if the walk came to the end
    };
    // A part of the same. The way to a late one is remembered.
    Page page(ObjectId id, Window window) const;

    // Walks each long collection, and keeps the ways to its pages in the index.
    void store_bookmarks(uint64_t least_entries = 100'000) const;

    // Takes constant time. Empty for views of other collections, and for those that must be walked to be counted.
    std::optional<Storage> storage(ObjectId id) const;

    struct Form;

private:
    // A form's fields in one class.
    struct Reading {
        const Form* form = nullptr;
        Slot data, count, extra;
    };
    // What the views around a collection make of its entries.
    struct Wrapping {
        bool keys_only = false, has_cache_nodes = false, has_tuples = false;
    };
    class Walk;
    struct Survey;

    Slot slot_in(ClassId type, std::string ancestor, std::string_view field) const;
    Reading reading_as(ClassId type, const std::string& ancestor) const;
    bool is_rest_of_list(ObjectId id) const;
    const Reading& reading_of(ObjectId id) const { return readings_[values_.graph().types[id]]; }
    ObjectId data_of(ObjectId id) const { return values_.target(values_.field(id, reading_of(id).data)); }
    uint64_t length_of(ObjectId array) const;
    ObjectId unwrap(ObjectId id, Wrapping& wrapping) const;
    std::optional<uint64_t> stated_size(ObjectId id) const;
    std::shared_ptr<const Survey> survey(ObjectId id, size_t entries) const;

    const Values& values_;
    std::vector<Reading> readings_;  // by class
};

}  // namespace perfgap::heap
