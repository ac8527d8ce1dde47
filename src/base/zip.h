#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace perfgap {

// A zip file, such as a jar, of which only the central directory and the entries asked for are read. It keeps no file
// open, and maps none: a build that cut the file short would end this process with SIGBUS. Damage throws an Error.
class Zip {
public:
    struct Entry {
        std::string_view name;
        uint32_t crc = 0;
        uint16_t method = 0;
        uint64_t size = 0, packed_size = 0, offset = 0;
    };

    explicit Zip(const Path& file);
    Zip(const Zip& outer, const Entry& nested);
    Zip(const Zip&) = delete;

    const std::vector<Entry>& entries() const { return entries_; }
    bool is_zip64() const { return is_zip64_; }
    std::string read(const Entry& entry) const;

private:
    void read_directory();
    std::string bytes_at(uint64_t offset, uint64_t size) const;
    uint64_t start_of_data(const Entry& entry) const;
    [[noreturn]] void fail(std::string_view cause) const;

    std::string name_;
    std::function<std::string(uint64_t offset, uint64_t size)> read_range_;
    uint64_t size_ = 0;
    std::string directory_;
    std::vector<Entry> entries_;
    bool is_zip64_ = false;
};

}  // namespace perfgap
