#include "os/continuous/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/error.h"
#include "os/recording_file.h"
#include "recording/encoding.h"

namespace perfgap::os {
namespace {

using recording::bytes_of;
using recording::ChunkHeader;
using recording::SeriesSettings;

constexpr size_t part_offset = recording::series_offset + offsetof(SeriesSettings, part),
                 mode_offset = offsetof(recording::FileHeader, mode);

void read_onto(std::string& bytes, const Descriptor& file, uint64_t offset, uint64_t most) {
    std::array<char, 1 << 16> block;
    for (ssize_t size = 0;
         bytes.size() < most && (size = pread(file.get(), block.data(), block.size(), offset + bytes.size())) > 0;) {
        bytes.append(block.data(), size);
    }
}

}  // namespace

Spool::Spool(const Descriptor& file, uint64_t backlog)
    : file_(fcntl(file.get(), F_DUPFD_CLOEXEC, 0)), backlog_(backlog) {
    read_onto(header_, file_, 0, backlog_);
    taken_ = header_.size();
    give_back();
}

std::string Spool::header_of(uint32_t part) const {
    std::string header = header_;
    header[mode_offset] = static_cast<char>(recording::Mode::ended);
    return header.replace(part_offset, sizeof part, bytes_of(part));
}

void Spool::take(const Visitor& visit) {
    // A writer may pass the limit by one chunk.
    read_onto(untaken_, file_, taken_, 2 * backlog_);
    std::string_view rest = untaken_;
    while (rest.size() >= sizeof(ChunkHeader)) {
        std::optional<ChunkHeader> header = recording::chunk_header_of(rest);
        size_t size = header ? sizeof *header + header->size : 0;
        if (size > rest.size()) break;  // it is still being written
        if (!header || recording::crc32(rest.substr(sizeof *header, header->size)) != header->records_crc) {
            header.reset();
            size = std::min(rest.find(recording::chunk_magic[0], 1), rest.size());
        }
        visit(header, rest.substr(0, size));
        rest.remove_prefix(size);
    }
    if (rest.size() == untaken_.size()) return;
    taken_ += untaken_.size() - rest.size();
    untaken_ = std::string(rest);
    give_back();
}

// From the start each time, because only the blocks that one call covers whole are freed.
void Spool::give_back() {
    const off_t start = std::ssize(header_), size = static_cast<off_t>(taken_) - start;
    if (size > 0 && fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start, size) != 0) {
        throw_errno("cannot free space in the recording's temporary file; set TMPDIR to a folder on a local disk");
    }
    if (!attend_agents(file_, taken_ + backlog_)) throw_errno("cannot lock the recording's temporary file");
}

void Spool::begin_part(uint32_t part) {
    if (pwrite(file_.get(), &part, sizeof part, part_offset) != sizeof part)
        throw_errno("cannot write the recording's temporary file");
}

void Spool::ask_to_end() { ask_agents_to_end(file_); }

bool Spool::has_writers() const { return agents_are_writing(file_); }

}  // namespace perfgap::os
