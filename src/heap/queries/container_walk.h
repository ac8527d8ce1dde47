#pragma once

#include <tsl/robin_set.h>

#include "base/hash.h"
#include "heap/queries/container_forms.h"

namespace perfgap::heap {

using VisitedNodes = tsl::robin_set<ObjectId, NumberHash>;

// Collects entries. It meets each node once, so that a cycle ends it.
class Containers::Walk {
public:
    Walk(const Containers& containers, size_t limit)
        : containers_(containers), values_(containers.values_), limit_(limit) {}

    std::vector<Entry> run(ObjectId id);

private:
    bool is_full() const { return entries_.size() >= limit_; }
    bool enter(ObjectId node) { return node != none && !is_full() && seen_.insert(node).second; }

    std::optional<Value> first_of(ObjectId node, std::initializer_list<std::string_view> names) const;
    std::optional<Value> without_weak_wrapper(const std::optional<Value>& value) const;
    ObjectId element_of(ObjectId array, uint64_t index) const { return values_.target(values_.element(array, index)); }
    ObjectId stand_in() const;

    void add(std::optional<Value> key, std::optional<Value> value);
    void add_node(ObjectId node);
    void add_container(ObjectId id);
    void add_content(ObjectId id);

    void add_run(ObjectId id, ObjectId array, uint64_t first);
    void add_probed(ObjectId array, bool has_pairs);
    bool add_in_linked_order(ObjectId map);
    void add_buckets(ObjectId first_table);
    void add_segments(ObjectId array);
    void add_chain(ObjectId node, const Reading& reading);
    void add_tree(ObjectId node);
    void add_parallel(ObjectId map, ObjectId keys, ObjectId values);
    void add_numbered(ObjectId id);
    void add_cons(ObjectId cell);
    void add_packed(ObjectId array, uint64_t inline_entries, bool has_pairs);
    void add_nested(ObjectId array, int levels);
    void add_fingers(ObjectId vector);
    void add_focused(ObjectId vector, uint64_t first, uint64_t count);

    const Containers& containers_;
    const Values& values_;
    size_t limit_;
    Wrapping wrapping_;
    int depth_ = 0;
    VisitedNodes seen_;
    std::vector<Entry> entries_;
};

}  // namespace perfgap::heap
