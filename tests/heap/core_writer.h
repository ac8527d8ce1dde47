#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace perfgap::heap {

// Builds the ELF core of a made-up JVM. The seed decides the order of its structures' members and its flags' values,
// so a reader must take them from the core's DDR blob.
class CoreWriter {
public:
    using Members = std::map<std::string, uint64_t>;

    // Structures and classes lie from `native_start` on, and come first in the file.
    static constexpr uint64_t native_start = 0x10000;

    CoreWriter(uint64_t heap_start, unsigned seed);

    uint64_t constant(const std::string& name) const { return constants_.at(name); }
    void define(const std::string& name, uint64_t value) { constants_[name] = value; }
    uint64_t size_of(const std::string& structure) const { return structures_.at(structure).size; }
    uint64_t offset_of(const std::string& structure, const std::string& member) const {
        return structures_.at(structure).members.at(member).offset;
    }
    // Members of a member are named with a dot: "allocateThreadLocalHeap.realHeapTop".
    void set(uint64_t address, const std::string& structure, const Members& members);

    uint64_t allocate(uint64_t bytes, uint64_t alignment = 8);
    uint64_t allocate_in_heap(uint64_t bytes);
    uint64_t heap_end() const { return heap_start_ + heap_.size(); }
    void put(uint64_t address, uint64_t value, size_t width = 8);
    void put_bytes(uint64_t address, std::string_view bytes);

    // `tail` is room after it.
    uint64_t make(const std::string& structure, const Members& members, uint64_t tail = 0, uint64_t alignment = 8);
    uint64_t make_words(const std::vector<uint64_t>& words);
    uint64_t make_text(std::string_view text);
    // Each element gets a puddle of its own, after a free one that holds a wrong value.
    uint64_t make_pool(const std::vector<uint64_t>& first_words, uint64_t element_bytes,
                       std::vector<uint64_t>* addresses = nullptr);

    // `mapped_file` is what the core says that the process had loaded.
    std::string finish(uint64_t java_vm, std::string_view mapped_file);

private:
    struct Member {
        std::string type;
        uint64_t offset = 0;
    };
    struct Structure {
        std::string base;
        uint64_t size = 0;
        std::map<std::string, Member> members;
        std::vector<std::string> order;
    };

    void declare(std::string_view declaration, std::mt19937& random);
    uint64_t width_of(const std::string& type) const;
    uint64_t make_blob();

    uint64_t heap_start_;
    std::string native_, heap_;
    std::map<std::string, Structure> structures_;
    Members constants_;
};

}  // namespace perfgap::heap
