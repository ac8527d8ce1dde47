#include "heap/formats/hprof/hprof_outline.h"

#include "base/error.h"
#include "heap/class_names.h"
#include "heap/formats/cursor.h"

namespace perfgap::heap::hprof {
namespace {

enum class Tag : uint8_t {
    text = 0x01,
    load_class = 0x02,
    frame = 0x04,
    trace = 0x05,
    last_plain = 0x0E,
    whole_dump = 0x0C,
    segment = 0x1C,
    dump_end = 0x2C
};

// Large enough to be worth a thread's while, small enough to keep all threads busy.
constexpr uint64_t stretch_bytes = 4 << 20;
// A name in a class file has at most 65,535 bytes.
constexpr uint64_t longest_text = 1 << 20;

void read_header(Cursor& cursor, const DumpFile& file, Outline& outline) {
    constexpr std::string_view prefix = "JAVA PROFILE ";
    cursor.skip(prefix.size());
    outline.version = cursor.text(5);
    if (!outline.version.starts_with("1.0.") || cursor.number(1) != 0) {
        throw Error("{} has the HPROF version {}, which perfgap does not know", file.name.string(), outline.version);
    }
    const uint64_t width_offset = cursor.offset();
    outline.id_bytes = cursor.number(4);
    if (outline.id_bytes != 4 && outline.id_bytes != 8) {
        throw_corrupt(file, width_offset, fmt::format("identifiers cannot have {} bytes", outline.id_bytes));
    }
    outline.taken_at_ms = static_cast<int64_t>(cursor.number(8));
}

void add_segment(Outline& outline, uint64_t begin, uint64_t end) {
    if (!outline.stretches.empty()) {
        Stretch& last = outline.stretches.back();
        if (last.end + record_header_bytes == begin && last.end - last.begin < stretch_bytes) {
            last.end = end;
            return;
        }
    }
    outline.stretches.push_back({begin, end, end});
}

// Returns false if the record's length does not fit its kind.
bool read_record(Cursor& cursor, Tag tag, uint64_t length, Outline& outline) {
    const uint64_t id = outline.id_bytes;
    if (tag == Tag::text) {
        if (length < id || length > longest_text) return false;
        const uint64_t key = cursor.number(id);
        const std::string_view text = cursor.text(length - id);
        outline.texts[key] = {outline.text_pool.size(), text.size()};
        outline.text_pool += text;
    } else if (tag == Tag::load_class) {
        if (length != 8 + 2 * id) return false;
        const char* record = cursor.take(length);
        const uint64_t name = big_endian(record + 8 + id, id);
        outline.class_name_ids[big_endian(record + 4, id)] = name;
        outline.class_name_ids_by_serial[big_endian(record, 4)] = name;
    } else if (tag == Tag::frame) {
        if (length != 8 + 4 * id) return false;
        const char* record = cursor.take(length);
        outline.frames[big_endian(record, id)] = {big_endian(record + id, id), big_endian(record + 3 * id, id),
                                                  static_cast<uint32_t>(big_endian(record + 4 * id, 4)),
                                                  static_cast<int32_t>(big_endian(record + 4 * id + 4, 4))};
    } else if (tag == Tag::trace) {
        if (length < 12) return false;
        std::vector<uint64_t>& frames = outline.traces[cursor.number(4)];
        cursor.skip(4);
        const uint64_t count = cursor.number(4);
        if (length != 12 + count * id) return false;
        frames.clear();
        while (frames.size() < count) frames.push_back(cursor.number(id));
    } else {
        cursor.skip(length);
    }
    return true;
}

void read_records(Cursor& cursor, const DumpFile& file, Outline& outline) {
    while (cursor.offset() < file.size) {
        const uint64_t start = cursor.offset();
        const char* header = cursor.take(record_header_bytes);
        const auto tag = static_cast<Tag>(header[0]);
        const uint64_t length = big_endian(header + 5, 4);
        if (tag == Tag::whole_dump || tag == Tag::segment) {
            outline.has_further_dumps = outline.complete;
            if (outline.has_further_dumps) return;
            // A JVM that died while writing a segment has left its length at zero.
            const bool unfinished = length == 0 && cursor.offset() < file.size && [&] {
                const auto next = static_cast<Tag>(Cursor(file, cursor.offset(), 1).number(1));
                return next != Tag::segment && next != Tag::dump_end;
            }();
            const uint64_t end = unfinished ? file.size + 1 : cursor.offset() + length;
            add_segment(outline, cursor.offset(), end);
            cursor.seek(end);
            outline.complete = tag == Tag::whole_dump;
        } else if (tag == Tag::dump_end) {
            outline.complete = true;
        } else if (tag < Tag::text || tag > Tag::last_plain) {
            throw_corrupt(file, start, fmt::format("there is no record of type 0x{:02x}", static_cast<int>(tag)));
        } else if (!read_record(cursor, tag, length, outline)) {
            throw_corrupt(file, start,
                          fmt::format("a record of type 0x{:02x} cannot have {} bytes", static_cast<int>(tag), length));
        }
    }
}

}  // namespace

std::string_view Outline::text(uint64_t id) const {
    const auto found = texts.find(id);
    return found == texts.end() ? "" : std::string_view(text_pool).substr(found->second.first, found->second.second);
}

std::string Outline::class_name(uint64_t address) const {
    const auto found = class_name_ids.find(address);
    const std::string_view name = found == class_name_ids.end() ? "" : text(found->second);
    return name.empty() ? fmt::format("(unknown class 0x{:x})", address) : source_name(name);
}

std::vector<std::string> Outline::stack(uint32_t trace_serial) const {
    std::vector<std::string> lines;
    const auto trace = traces.find(trace_serial);
    if (trace == traces.end()) return lines;
    for (const uint64_t frame_id : trace->second) {
        const auto found = frames.find(frame_id);
        const Frame frame = found == frames.end() ? Frame{} : found->second;
        const auto owner = class_name_ids_by_serial.find(frame.class_serial);
        constexpr int native_method = -3;
        const std::string place = frame.line == native_method ? "Native Method"
                                  : frame.line > 0 ? fmt::format("{:.200}:{}", text(frame.source_file), frame.line)
                                                   : fmt::format("{:.200}", text(frame.source_file));
        lines.push_back(fmt::format("{:.400}.{:.200}({})",
                                    owner == class_name_ids_by_serial.end() ? "?" : source_name(text(owner->second)),
                                    text(frame.method), place));
    }
    return lines;
}

Outline read_outline(const DumpFile& file) {
    Outline outline;
    // Small, as most of the file is skipped.
    Cursor cursor(file, 0, 1 << 14);
    try {
        read_header(cursor, file, outline);
        read_records(cursor, file, outline);
    } catch (const EndOfDump&) {
        // What the end cut off matters only if it is a part of the heap, and then `complete` is still false.
        return outline;
    }
    return outline;
}

}  // namespace perfgap::heap::hprof
