#include "heap/formats/hprof/hprof_pieces.h"

#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/compression.h"
#include "base/error.h"
#include "heap/formats/cursor.h"
#include "heap/formats/hprof/hprof_outline.h"

namespace perfgap::heap::hprof {
namespace {

using namespace std::string_view_literals;

// Only 64-bit JVMs write pieces.
constexpr std::string_view header_without_time = "JAVA PROFILE 1.0.2\0\0\0\0\x08\0\0\0\0\0\0\0\0"sv;
constexpr std::string_view segment_start = "\x1C\0\0\0\0"sv;

// Enough for the first object's address, which no other piece starts with.
constexpr size_t telling_bytes = 64;

std::string start_of_piece(const Path& file) { return plain_start(MappedFile(file).bytes()).substr(0, telling_bytes); }

void append_piece(const Path& piece, DumpFile& joined, const std::string& place) {
    const MappedFile mapped(piece);
    const std::string_view bytes = mapped.bytes();
    size_t released = 0;
    const auto append = [&](std::string_view plain, size_t input_read) {
        write_all(joined.plain.get(), plain, place);
        joined.size += plain.size();
        mapped.release(std::exchange(released, input_read), input_read);
    };
    if (is_compressed(bytes)) {
        unpack(bytes, piece, largest_plain_dump(bytes.size()), {[](auto&&...) { return true; }, append});
        return;
    }
    while (released < bytes.size()) {
        const std::string_view block = bytes.substr(released, 8 << 20);
        append(block, released + block.size());
    }
}

// Drops a record that is cut off, and what the JVM had already copied from a piece that is still there.
// Returns whether the dump is complete, so that the other pieces are left over from an earlier one.
bool keep_whole_records(DumpFile& joined, uint64_t end, const std::vector<std::string>& starts_to_come) {
    bool is_complete = false;
    uint64_t first_copied = UINT64_MAX;
    for (Cursor cursor(joined, end, telling_bytes); !is_complete && joined.size - end >= record_header_bytes;) {
        cursor.seek(end);
        const std::string_view start = cursor.text(std::min<uint64_t>(telling_bytes, joined.size - end));
        const uint64_t length = record_header_bytes + big_endian(start.data() + 5, 4);
        if (length > joined.size - end) break;
        if (std::ranges::count(starts_to_come, start) > 0) first_copied = std::min(first_copied, end);
        is_complete = start[0] == '\x2C';
        end += length;
    }
    joined.size = is_complete ? end : std::min(end, first_copied);
    const auto offset = static_cast<off_t>(joined.size);
    if (ftruncate(joined.plain.get(), offset) != 0 || lseek(joined.plain.get(), offset, SEEK_SET) < 0)
        throw_errno("cannot join the pieces of {}", joined.name.string());
    return is_complete;
}

}  // namespace

std::vector<Path> pieces_of(const Path& dump) {
    static const RE2 piece_name(R"((.+)\.p(\d{1,4}))", RE2::Latin1);
    std::string whole = dump.filename(), stem;
    RE2::FullMatch(dump.filename().string(), piece_name, &whole);
    std::map<int, Path> by_number;
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator(dump.parent_path() / ".", unreadable)) {
        const std::string name = entry.path().filename();
        int number = 0;
        if (name.starts_with(whole) && RE2::FullMatch(name, piece_name, &stem, &number) && stem == whole &&
            entry.is_regular_file(unreadable) && start_of_piece(entry).starts_with(segment_start))
            by_number[number] = dump.parent_path() / name;
    }
    if (by_number.empty()) return {};
    if (const Path first = dump.parent_path() / whole; is_regular_file(first, unreadable)) {
        const std::string start = start_of_piece(first);
        if (!start.empty() && !start.starts_with("JAVA PROFILE ")) return {};
        if (start.size() >= header_without_time.size()) by_number[-1] = first;
    }
    std::vector<Path> pieces;
    pieces.reserve(by_number.size());
    for (const auto& [number, piece] : by_number) pieces.push_back(piece);
    const bool is_among_them = std::ranges::count(pieces, dump.filename(), &Path::filename) > 0;
    return is_among_them || dump.filename() == whole ? pieces : std::vector<Path>();
}

void join_pieces(const std::vector<Path>& pieces, DumpFile& joined, const std::string& place,
                 const Progress& progress) {
    std::vector<std::string> starts(pieces.size());
    std::ranges::transform(pieces, starts.begin(), start_of_piece);
    if (starts.front().starts_with(segment_start)) {
        write_all(joined.plain.get(), header_without_time, place);
        joined.size = header_without_time.size();
    }
    for (const Path& piece : pieces) {
        progress("joining the pieces", 1 - static_cast<double>(starts.size()) / static_cast<double>(pieces.size()));
        const uint64_t first_record = std::max<uint64_t>(joined.size, header_without_time.size());
        append_piece(piece, joined, place);
        starts.erase(starts.begin());
        if (starts.empty() || keep_whole_records(joined, std::min(first_record, joined.size), starts)) return;
    }
}

}  // namespace perfgap::heap::hprof
