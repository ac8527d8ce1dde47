#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace perfgap::changes {

// Reads the big-endian numbers of a class file. Reading past the end throws an Error.
class ClassBytes {
public:
    explicit ClassBytes(std::string_view bytes) : rest_(bytes) {}

    std::string_view take(size_t count);
    uint32_t number(size_t size);
    uint32_t u1() { return number(1); }
    uint32_t u2() { return number(2); }
    uint32_t u4() { return number(4); }
    size_t left() const { return rest_.size(); }

private:
    std::string_view rest_;
};

[[noreturn]] void throw_damaged_class();

class ConstantPool {
public:
    // Reads from the start of the file to the end of the pool.
    explicit ConstantPool(ClassBytes& bytes);
    void read_bootstrap_methods(ClassBytes attribute);

    std::string_view text(size_t index) const;
    std::string_view class_name(size_t index) const;  // with slashes

    // Of what the entry means, wherever it and its parts stand in the pool.
    uint64_t digest(size_t index, int depth = 0);

    // Adds the methods and fields that the entry names, also as arguments of a call site.
    void add_mentions(size_t index, std::vector<std::string>& mentions, std::vector<std::string>& fields) const;

private:
    struct Entry {
        uint8_t tag = 0;
        uint16_t first = 0, second = 0;
        std::string_view bytes;
        uint64_t digest = 0;  // 0 until it is needed
    };

    const Entry& entry(size_t index) const;
    const std::vector<uint16_t>& bootstrap(const Entry& dynamic) const;

    std::vector<Entry> entries_;
    std::vector<std::vector<uint16_t>> bootstraps_;  // each is the method and then its arguments
};

// The name of a method's entry in a comparison.
std::string method_key(std::string_view class_name, std::string_view method);

}  // namespace perfgap::changes
