#pragma once

#include <map>

#include "heap/formats/address_table.h"
#include "heap/reader.h"

// HPROF's outer records: names, classes, stack traces, and where the heap's segments lie.
namespace perfgap::heap::hprof {

inline constexpr size_t record_header_bytes = 9;

// A run of heap records. It may go on through the headers of segments that follow one another.
struct Stretch {
    uint64_t begin = 0, end = 0;
    uint64_t segment_end = 0;  // of the segment that holds `begin`
};

struct Outline {
    std::string version;  // "1.0.2"
    uint32_t id_bytes = 8;
    int64_t taken_at_ms = 0;
    std::vector<Stretch> stretches;
    bool complete = false;
    bool has_further_dumps = false;

    std::string text_pool;
    AddressTable<std::pair<uint64_t, uint32_t>> texts;  // offset and length in the pool, by id
    AddressTable<uint64_t> class_name_ids;              // by class address
    std::map<uint32_t, uint64_t> class_name_ids_by_serial;

    struct Frame {
        uint64_t method = 0, source_file = 0;  // ids of texts
        uint32_t class_serial = 0;
        int32_t line = 0;
    };
    AddressTable<Frame> frames;
    std::map<uint32_t, std::vector<uint64_t>> traces;  // frame ids, by serial

    std::string_view text(uint64_t id) const;
    std::string class_name(uint64_t address) const;
    std::vector<std::string> stack(uint32_t trace_serial) const;
};

Outline read_outline(const DumpFile& file);

}  // namespace perfgap::heap::hprof
