#pragma once

#include <tsl/robin_set.h>

#include "base/hash.h"
#include "heap/queries/container_forms.h"
#include "heap/queries/container_survey.h"

namespace perfgap::heap {

// A hash set while they are few, and then a bit for each object.
class VisitedNodes {
public:
    explicit VisitedNodes(size_t objects) : objects_(objects) {}

    // False if it was there.
    bool insert(ObjectId id) {
        if (many_.empty()) return insert_among_few(id);
        if (many_[id]) return false;
        many_[id] = true;
        return true;
    }

private:
    bool insert_among_few(ObjectId id);

    size_t objects_;
    tsl::robin_set<ObjectId, NumberHash> few_;
    std::vector<bool> many_;
};

// Collects entries. It meets each node once, so that a cycle ends it.
class Containers::Walk {
public:
    Walk(const Containers& containers, Window window, const Survey::Bookmark* start = nullptr)
        : containers_(containers),
          values_(containers.values_),
          window_(window),
          end_(window.end()),
          start_(start),
          position_(start == nullptr ? 0 : start->position),
          seen_(values_.graph().size()) {}

    Page run(ObjectId id);
    static Survey survey(const Containers& containers, ObjectId id, size_t entries);

private:
    struct KnownSlot {
        ClassId type = none;
        const char* name = nullptr;
        Slot slot;
    };

    bool is_full() const { return position_ >= end_; }
    bool enter(ObjectId node) { return node != none && !is_full() && seen_.insert(node); }

    // Only the loop over the outermost collection has bookmarks.
    bool resumes() const { return start_ != nullptr && depth_ == 1; }
    uint64_t first_index() const { return resumes() ? start_->index : 0; }
    ObjectId first_node(ObjectId usual) const { return resumes() ? start_->nodes.back() : usual; }
    void pass(uint64_t index, ObjectId node = none, std::span<const ObjectId> pending = {}) {
        if (position_ >= next_bookmark_ && depth_ == 1) [[unlikely]]
            leave_bookmark(index, node, pending);
    }
    void leave_bookmark(uint64_t index, ObjectId node, std::span<const ObjectId> pending);

    // Names are literals, so that their slots can be remembered by their addresses.
    std::optional<Value> field(ObjectId node, const char* name);
    ObjectId follow(ObjectId node, const char* name) { return values_.target(field(node, name)); }
    std::optional<Value> first_of(ObjectId node, std::initializer_list<const char*> names);
    void prefetch_nodes(ObjectId table, uint64_t begin, uint64_t end) const;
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
    void add_buckets(std::vector<ObjectId> tables);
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
    Window window_;
    size_t end_;
    const Survey::Bookmark* start_;
    uint64_t position_, next_bookmark_ = UINT64_MAX;
    std::vector<Survey::Bookmark> bookmarks_;
    std::vector<KnownSlot> slots_;
    Wrapping wrapping_;
    int depth_ = 0;
    VisitedNodes seen_;
    std::vector<Entry> entries_;
};

}  // namespace perfgap::heap
