#pragma once

#include <memory>
#include <mutex>

#include "heap/formats/ruby/ruby_record.h"
#include "heap/index/address_map.h"
#include "heap/index/facts.h"
#include "heap/index/links.h"
#include "heap/memo.h"

namespace perfgap::heap {

// A heap as its index gives it. Opening one maps files and reads no object.
struct Graph {
    // `values` is the dump's plain content, or nothing if it has no values.
    Graph(const Path& index_folder, std::optional<MappedFile> values);

    Path index;
    std::shared_ptr<void> index_owner;  // of an index that ends with the graph
    Facts facts;
    std::unique_ptr<Memo> memo = std::make_unique<Memo>();

    // By object.
    WideColumn addresses, bytes;
    Column<ClassId> types;
    Column<State> states;
    Column<ObjectId>
        referrers;  // the next object on a shortest path to a root, of the strength of its state; none for roots
    Column<ObjectId>
        dominators;       // the immediate one; none if only the roots together dominate it, or it is unreachable
    WideColumn retained;  // 0 if it is unreachable
    Links links;
    AddressMap by_address;

    size_t size() const { return types.size(); }
    const Description& description() const { return facts.description; }
    const std::vector<Class>& classes() const { return facts.description.classes; }
    const Class& class_of(ObjectId id) const { return classes()[types[id]]; }

    // Stored values are big-endian, and references among them are addresses of `id_bytes`.
    // An instance's fields: its class's own in order, then its superclass's, and so on. Null if the dump has none.
    // For a core, see CoreStorage and Field::offset instead.
    const char* fields(ObjectId instance) const;
    [[gnu::always_inline]] void prefetch_place_of_fields(ObjectId id) const { value_offsets_.prefetch(id); }

    struct Elements {
        uint64_t length = 0;
        const char* data = nullptr;  // null if the dump has none, and then the length is estimated from the size
    };
    Elements elements(ObjectId array) const;

    // In place of fields, an object of a Ruby dump has this. It is parsed anew on each call.
    ruby::Record ruby_record(ObjectId id) const;
    // A long pass calls this behind itself, so that the dump does not count as this process's memory.
    void release_records(ObjectId begin, ObjectId end) const;

private:
    // Arrays that a core has in pieces are joined when they are first read.
    struct JoinedArrays {
        std::mutex lock;
        std::map<ObjectId, std::string> by_array;
    };

    Elements elements_in_core(ObjectId array) const;

    WideColumn value_offsets_;
    std::optional<MappedFile> values_;
    std::unique_ptr<JoinedArrays> joined_ = std::make_unique<JoinedArrays>();
};

}  // namespace perfgap::heap
