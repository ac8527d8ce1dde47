#pragma once

#include <fmt/core.h>

#include "heap/formats/cursor.h"
#include "heap/formats/hprof/hprof_outline.h"

// The records within HPROF's heap segments. Both passes over a dump walk them through the one function here.
namespace perfgap::heap::hprof {

struct ClassRecord {
    struct Member {
        uint64_t name = 0;  // the id of a text
        Type type = Type::reference;
        uint64_t value = 0;
    };
    uint64_t offset = 0, address = 0, super = 0, loader = 0;
    uint32_t stated_bytes = 0;  // the true instance size on Android alone
    std::vector<uint64_t> signers_and_domain, constants;
    std::vector<Member> statics, fields;
};

struct RootRecord {
    uint64_t address = 0;
    std::string_view kind;  // empty for records that name no root
    uint32_t thread_serial = none, frame = none, trace_serial = none;
};

ClassRecord read_class_record(Cursor& cursor, const DumpFile& file, uint32_t id_bytes);

// Any record that is neither an object nor a class. Throws on an unknown tag.
RootRecord read_root_record(Cursor& cursor, const DumpFile& file, uint32_t id_bytes, uint8_t tag);

inline Type basic_type(uint64_t code, const DumpFile& file, uint64_t offset) {
    if (code >= 4 && code <= 11) [[likely]]
        return static_cast<Type>(code - 3);
    if (code != 2) throw_corrupt(file, offset, fmt::format("there is no basic type {}", code));
    return Type::reference;
}

// Calls the visitor for each whole record. Where the file ends inside one, it throws EndOfDump without a call for it.
//   record_starts(offset, segment_end)
//   instance(address, class_address, cursor, bytes)       must move the cursor past the fields
//   object_array(address, class_address, cursor, length)  must move the cursor past the elements
//   primitive_array(address, type, length, data_offset)   data_offset is 0 where Android left the data out
//   class_record(record), root(record)
template <size_t Id, typename Visitor>
void walk_records(const DumpFile& file, const Stretch& stretch, Visitor& visitor) {
    enum : uint8_t {
        class_dump = 0x20,
        instance = 0x21,
        object_array = 0x22,
        primitive_array = 0x23,
        array_without_data = 0xC3
    };
    constexpr uint64_t largest_instance = 1 << 24;
    Cursor cursor(file, stretch.begin, std::min<uint64_t>(stretch.end - stretch.begin + 1, 1 << 18));
    uint64_t segment_end = stretch.segment_end;
    for (uint64_t start = stretch.begin; start < stretch.end; start = cursor.offset()) {
        if (start == segment_end) [[unlikely]] {
            const uint64_t length = big_endian(cursor.take(record_header_bytes) + 5, 4);
            // The last segment's end is already known, also if its length was never written.
            segment_end = length == 0 && stretch.end > file.size ? stretch.end : cursor.offset() + length;
            continue;
        }
        visitor.record_starts(start, segment_end);
        const auto check_room = [&](uint64_t bytes) {
            const uint64_t end = cursor.offset() + bytes;
            if (end > segment_end) [[unlikely]]
                throw_corrupt(file, start, "a record runs past the end of its segment");
            if (end > file.size) [[unlikely]]
                throw EndOfDump();
        };
        const auto tag = static_cast<uint8_t>(*cursor.take(1));
        if (tag == instance) {
            const char* header = cursor.take(2 * Id + 8);
            const uint64_t bytes = big_endian(header + 2 * Id + 4, 4);
            if (bytes > largest_instance)
                throw_corrupt(file, start, fmt::format("no object has {} bytes of fields", bytes));
            check_room(bytes);
            visitor.instance(big_endian(header, Id), big_endian(header + Id + 4, Id), cursor, bytes);
        } else if (tag == primitive_array || tag == array_without_data) {
            const char* header = cursor.take(Id + 9);
            const uint64_t length = big_endian(header + Id + 4, 4);
            const Type type = basic_type(big_endian(header + Id + 8, 1), file, start);
            if (type == Type::reference) throw_corrupt(file, start, "a primitive array cannot hold references");
            const uint64_t bytes = tag == primitive_array ? length * width_of(type, Id) : 0;
            check_room(bytes);
            visitor.primitive_array(big_endian(header, Id), type, length, tag == primitive_array ? cursor.offset() : 0);
            cursor.skip(bytes);
        } else if (tag == object_array) {
            const char* header = cursor.take(2 * Id + 8);
            const uint64_t length = big_endian(header + Id + 4, 4);
            check_room(length * Id);
            visitor.object_array(big_endian(header, Id), big_endian(header + Id + 8, Id), cursor, length);
        } else if (tag == class_dump) {
            ClassRecord record = read_class_record(cursor, file, Id);
            check_room(0);
            visitor.class_record(std::move(record));
        } else {
            const RootRecord record = read_root_record(cursor, file, Id, tag);
            check_room(0);
            if (!record.kind.empty()) visitor.root(record);
        }
    }
}

}  // namespace perfgap::heap::hprof
