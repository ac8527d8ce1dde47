#include "profile/formats/chunks.h"

#include <algorithm>
#include <optional>

namespace perfgap::profile {
namespace {

using recording::ChunkHeader;
using recording::FileHeader;

size_t first_chunk_offset(std::string_view bytes, const std::string& file) {
    FileHeader header;
    if (bytes.size() < sizeof header) throw Error("{} ends at offset {}, within its header", file, bytes.size());
    std::memcpy(&header, bytes.data(), sizeof header);
    if (header.version == 0 || header.version > recording::format_version) {
        throw Error(
            "{} is a recording of version {} (offset {}), and this perfgap reads up to version {}; "
            "use a newer perfgap",
            file, header.version, offsetof(FileHeader, version), recording::format_version);
    }
    if (header.size < sizeof header || header.size > bytes.size()) {
        throw Error("{} has a damaged header at offset {}", file, offsetof(FileHeader, size));
    }
    return header.size;
}

std::optional<Chunk> chunk_at(std::string_view bytes, size_t offset, size_t& checksum_budget) {
    const std::optional<ChunkHeader> header = recording::chunk_header_of(bytes.substr(offset));
    if (!header) return std::nullopt;
    const std::string_view records = bytes.substr(offset + sizeof *header, header->size);
    if (records.size() != header->size || records.size() > checksum_budget) return std::nullopt;
    checksum_budget -= records.size();
    if (recording::crc32(records) != header->records_crc) return std::nullopt;
    return Chunk{offset, header->process, header->sequence, records, header->part};
}

}  // namespace

uint64_t series_of(std::string_view bytes) {
    FileHeader header;
    recording::SeriesSettings series;
    if (bytes.size() < recording::series_offset + sizeof series) return 0;
    std::memcpy(&header, bytes.data(), sizeof header);
    std::memcpy(&series, bytes.data() + recording::series_offset, sizeof series);
    return header.magic == recording::file_magic && header.size >= recording::series_offset + sizeof series ? series.id
                                                                                                            : 0;
}

std::vector<Chunk> intact_chunks(std::string_view bytes, const std::string& file, std::vector<std::string>& warnings) {
    std::vector<Chunk> chunks;
    std::vector<size_t> damaged;
    size_t skipped = 0;
    size_t checksum_budget = 16 * bytes.size();  // torn chunks overlap their successors; this keeps the time linear
    for (size_t offset = first_chunk_offset(bytes, file); offset < bytes.size();) {
        if (const auto chunk = chunk_at(bytes, offset, checksum_budget)) {
            chunks.push_back(*chunk);
            offset += sizeof(ChunkHeader) + chunk->records.size();
            continue;
        }
        const size_t next = std::min(bytes.find(recording::bytes_of(recording::chunk_magic), offset + 1), bytes.size());
        damaged.push_back(offset);
        skipped += next - offset;
        offset = next;
    }
    if (!damaged.empty()) {
        warnings.push_back(fmt::format("{}: skipped {} torn or damaged chunk{} ({} bytes), starting at offset {}", file,
                                       damaged.size(), damaged.size() == 1 ? "" : "s", skipped, damaged.front()));
    }
    return chunks;
}

}  // namespace perfgap::profile
