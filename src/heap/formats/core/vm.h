#pragma once

#include <tsl/robin_set.h>

#include "base/hash.h"
#include "heap/formats/core/structures.h"

namespace perfgap::heap::core {

// The JVM in a core: its main structures, and the containers that they are made of.
class Vm {
public:
    explicit Vm(const Memory& process);
    Vm(const Vm&) = delete;

private:
    Vm(const Memory& process, std::pair<uint64_t, std::unique_ptr<Structures>> found);
    std::unique_ptr<Structures> owned_types_;

public:
    const Memory& memory;
    const Structures& types;
    const Record service;    // J9RAS
    const Record java;       // J9JavaVM
    const Record collector;  // MM_GCExtensions
    const std::vector<Record> threads;

    const ObjectLayout layout;
    const uint32_t reference_shift;
    const uint64_t smallest_object;

    uint64_t reference_in(const char* bytes) const {
        return little_endian(bytes, layout.reference_bytes) << reference_shift;
    }
    uint64_t reference_at(uint64_t address) const {
        return memory.number(address, layout.reference_bytes) << reference_shift;
    }

    // Whether all threads but one had been stopped.
    bool is_paused() const;
    bool is_collecting() const;
    // The boot, platform and application loaders, whose classes are never unloaded.
    bool is_built_in_loader(uint64_t loader) const;

    std::string_view text_at(uint64_t utf8) const;
    // The name or signature of a field or method.
    std::string_view text_of(const Record& member, std::string_view which) const;

    // The addresses of the elements in use.
    std::vector<uint64_t> pool_elements(uint64_t pool) const;
    // The first word of each entry.
    std::vector<uint64_t> table_entries(uint64_t table) const;

    // Says what could not be read, such as "JNI global references", if `read` throws Unreadable.
    void try_reading(std::string_view what, const std::function<void()>& read) const;
    const std::map<std::string_view, uint64_t>& losses() const { return losses_; }

private:
    mutable std::map<std::string_view, uint64_t> losses_;
};

// Visits a linked list up to null, or until it comes round. `visit` returns the next address.
template <typename Visit>
void follow_links(uint64_t address, Visit visit) {
    tsl::robin_set<uint64_t, NumberHash> seen;
    while (address != 0 && seen.insert(address).second) address = visit(address);
}

template <typename Visit>
void for_each_linked(const Record& first, std::string_view link, Visit visit) {
    follow_links(first.address(), [&](uint64_t address) {
        const Record record = first.moved_to(address);
        visit(record);
        return record[link];
    });
}

}  // namespace perfgap::heap::core
