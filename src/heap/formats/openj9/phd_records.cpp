#include "heap/formats/openj9/phd_records.h"

#include "base/error.h"

namespace perfgap::heap::phd {
namespace {

// The three highest bits mark records that pack their flags into the tag.
constexpr uint8_t short_instance_bit = 0x80, medium_instance_bit = 0x40, primitive_array_bit = 0x20;
constexpr uint8_t end_tag = 3, long_instance_tag = 4, old_object_array_tag = 5, class_tag = 6,
                  long_primitive_array_tag = 7, object_array_tag = 8;

constexpr size_t coded_width(unsigned bits) { return size_t{1} << (bits & 3); }

void read_header_records(const DumpFile& file, Cursor& cursor) {
    constexpr uint8_t header_start = 1, totals = 1, header_end = 2, hash_seeds = 3, vm_version = 4, body_start = 2;
    if (cursor.number(1) != header_start) throw_corrupt(file, cursor.offset() - 1, "the header is missing");
    for (uint64_t tag = cursor.number(1); tag != header_end; tag = cursor.number(1)) {
        if (tag != totals && tag != hash_seeds && tag != vm_version)
            throw_corrupt(file, cursor.offset() - 1, fmt::format("unknown header record {}", tag));
        cursor.skip(tag == vm_version ? cursor.number(2) : 8);
    }
    if (cursor.number(1) != body_start) throw_corrupt(file, cursor.offset() - 1, "the heap does not follow the header");
}

}  // namespace

Header read_header(const DumpFile& file) try {
    Cursor cursor(file, signature.size(), 1 << 10);
    const auto version = static_cast<uint32_t>(cursor.number(4));
    if (version < 4 || version > 6) {
        throw Error("{} says at offset {} that it is PHD version {}; perfgap reads versions 4 to 6", file.name.string(),
                    signature.size(), version);
    }
    const uint64_t flags = cursor.number(4);
    const bool has_long_words = (flags & 1) != 0, hashes_all = (flags & 2) != 0, is_from_j9 = (flags & 4) != 0;
    read_header_records(file, cursor);
    return {.version = version,
            .word_bytes = has_long_words ? 8U : 4U,
            .distance_shift = is_from_j9 || version == 5 ? 2 : 3,
            .has_short_hashes = is_from_j9 && hashes_all,
            .start = {.offset = cursor.offset()}};
} catch (const EndOfDump&) {
    throw Error("{} holds no heap: it ends at offset {}, in its header", file.name.string(), file.size);
}

bool Walk::next(Record& record) {
    const auto tag = static_cast<uint8_t>(cursor_.number(1));
    if (tag == end_tag) {
        if (cursor_.offset() != file_.size) throw_corrupt(file_, position_.offset, "more data follows the end mark");
        return false;
    }
    if ((tag & (short_instance_bit | medium_instance_bit)) != 0) {
        read_compact_instance(record, tag);
    } else if ((tag & primitive_array_bit) != 0) {
        read_primitive_array(record, tag >> 2 & 7, coded_width(tag), false);
    } else if (tag >= long_instance_tag && tag <= object_array_tag) {
        read_flagged(record, tag);
    } else {
        throw_corrupt(file_, position_.offset, fmt::format("unknown record {}", tag));
    }
    position_.previous_address = record.address;
    position_.offset = cursor_.offset();
    return true;
}

void Walk::read_address(Record& record, size_t width) {
    record.address = shifted(position_.previous_address, cursor_.take(width), width);
    if (record.address == 0) throw_corrupt(file_, position_.offset, "an object has the address 0");
}

void Walk::read_instance_class(Record& record) {
    record.class_address = cursor_.number(header_.word_bytes);
    position_.recent_classes[position_.classes_cached++ % position_.recent_classes.size()] = record.class_address;
}

void Walk::skip_hash(bool has_long_hash) { cursor_.skip(header_.has_short_hashes ? 2 : has_long_hash ? 4 : 0); }

// Returns the bytes after them, which are taken in the same step so that the references stay in the buffer.
const char* Walk::read_references(Record& record, uint64_t count, size_t width, size_t bytes_after) {
    if (count > INT32_MAX) throw_corrupt(file_, position_.offset, "an object has more references than Java allows");
    record.reference_count = count;
    record.reference_width = width;
    record.references_offset = cursor_.offset();
    constexpr size_t most_in_buffer = 1 << 16;
    if (count * width > most_in_buffer) {
        record.references = nullptr;
        cursor_.skip(count * width);
        return cursor_.take(bytes_after);
    }
    record.references = cursor_.take(count * width + bytes_after);
    return record.references + count * width;
}

void Walk::read_compact_instance(Record& record, uint8_t tag) {
    const bool is_short = (tag & short_instance_bit) != 0;
    record.kind = Record::Kind::instance;
    read_address(record, coded_width(tag >> 2 & 1));
    if (is_short) {
        record.class_address = position_.recent_classes[tag >> 5 & 3];
        if (record.class_address == 0) throw_corrupt(file_, position_.offset, "an object has no class");
    } else {
        read_instance_class(record);
    }
    skip_hash(false);
    read_references(record, tag >> 3 & (is_short ? 3 : 7), coded_width(tag));
}

void Walk::read_primitive_array(Record& record, uint8_t type, size_t width, bool has_long_hash) {
    record.kind = Record::Kind::primitive_array;
    record.element = static_cast<Type>(type + 1);  // both count from boolean to long in the same order
    read_address(record, width);
    record.length = cursor_.number(width);
    if (record.length > INT32_MAX) throw_corrupt(file_, position_.offset, "an array is longer than Java allows");
    skip_hash(has_long_hash);
    record.bytes = header_.version >= 6 ? cursor_.number(4) * 4 : 0;
    record.reference_count = 0;
}

void Walk::read_flagged(Record& record, uint8_t tag) {
    const auto flags = static_cast<uint8_t>(cursor_.number(1));
    const bool has_long_hash = (flags & (tag == class_tag ? 8 : 2)) != 0;
    if (tag == long_primitive_array_tag) {
        read_primitive_array(record, flags >> 5, (flags & 0x10) != 0 ? header_.word_bytes : 1, has_long_hash);
        return;
    }
    read_address(record, coded_width(flags >> 6));
    const size_t width = coded_width(flags >> 4);
    if (tag == long_instance_tag) {
        record.kind = Record::Kind::instance;
        read_instance_class(record);
        skip_hash(has_long_hash);
        read_references(record, cursor_.number(4), width);
    } else if (tag == class_tag) {
        record.kind = Record::Kind::class_object;
        record.bytes = cursor_.number(4);
        skip_hash(has_long_hash);
        record.class_address = cursor_.number(header_.word_bytes);
        record.name = cursor_.text(cursor_.number(2));
        read_references(record, cursor_.number(4), width);
    } else {
        record.kind = Record::Kind::object_array;
        record.element = Type::reference;
        record.class_address = cursor_.number(header_.word_bytes);
        skip_hash(has_long_hash);
        // The length comes before the size, although OpenJ9's documentation has them the other way round.
        const size_t length_bytes = tag == old_object_array_tag ? 0 : 4, size_bytes = header_.version >= 6 ? 4 : 0;
        const char* after = read_references(record, cursor_.number(4), width, length_bytes + size_bytes);
        record.length = length_bytes == 0 ? record.reference_count : big_endian(after, 4);
        record.bytes = size_bytes == 0 ? 0 : big_endian(after + length_bytes, 4) * 4;
        if (record.length > INT32_MAX) throw_corrupt(file_, position_.offset, "an array is longer than Java allows");
    }
}

}  // namespace perfgap::heap::phd
