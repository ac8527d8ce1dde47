#include "base/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <re2/re2.h>

#include "base/error.h"

namespace perfgap {

bool is_archive(std::string_view input) {
    using namespace std::string_view_literals;
    constexpr size_t tar_magic_at = 257;
    const bool is_bzip2 = input.starts_with("BZh") && input.size() > 4 && input.substr(4).starts_with("1AY&SY");
    const bool is_tar = input.size() > 512 && (input.substr(tar_magic_at).starts_with("ustar\0"sv) ||
                                               input.substr(tar_magic_at).starts_with("ustar  \0"sv));
    return input.starts_with("PK\3\4") ||
           input.starts_with(
               "\xFD"
               "7zXZ\0"sv) ||
           is_bzip2 || is_tar;
}

ArchiveReader::ArchiveReader(std::string_view input, std::string name)
    : archive_(archive_read_new()), input_size_(input.size()), name_(std::move(name)) {
    for (const auto support :
         {archive_read_support_filter_gzip, archive_read_support_filter_zstd, archive_read_support_filter_xz,
          archive_read_support_filter_bzip2, archive_read_support_format_zip, archive_read_support_format_tar,
          archive_read_support_format_raw}) {
        support(archive_);
    }
    constexpr size_t read_size = 1 << 20;
    if (archive_read_open_memory2(archive_, input.data(), input.size(), read_size) != ARCHIVE_OK) {
        const char* cause = archive_error_string(archive_);
        const std::string message = cause != nullptr ? cause : "it is damaged";
        archive_read_free(archive_);
        throw Error("cannot unpack {}: {}", name_, message);
    }
}

ArchiveReader::~ArchiveReader() { archive_read_free(archive_); }

void ArchiveReader::fail() {
    static const RE2 ended_early("(?i)truncated|no progress is possible|premature end");
    const char* cause = archive_error_string(archive_);
    if (cause == nullptr) cause = "it is damaged";
    cut_short_ = RE2::PartialMatch(cause, ended_early);
    if (!cut_short_) throw Error("cannot unpack {}: {}", name_, cause);
}

bool ArchiveReader::next_file() {
    static const RE2 no_input(R"((^|/)(__MACOSX/|\._|\.DS_Store$|(?i:readme|licen[cs]e)(\.\w+)?$))", RE2::Latin1);
    while (!cut_short_) {
        archive_entry* entry = nullptr;
        const int status = archive_read_next_header(archive_, &entry);
        if (status == ARCHIVE_EOF) return false;
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
            fail();
            return false;
        }
        const char* path = archive_entry_pathname_utf8(entry);
        if (path == nullptr) path = archive_entry_pathname(entry);
        file_name_ = archive_format(archive_) == ARCHIVE_FORMAT_RAW ? "" : (path != nullptr ? path : "?");
        while (file_name_.starts_with("./") || file_name_.starts_with('/'))
            file_name_.erase(0, file_name_.find('/') + 1);
        const bool is_empty = archive_entry_size_is_set(entry) != 0 && archive_entry_size(entry) == 0;
        if (archive_entry_filetype(entry) == AE_IFREG && !is_empty && !RE2::PartialMatch(file_name_, no_input))
            return true;
    }
    return false;
}

std::string_view ArchiveReader::next_block() {
    // libarchive drops what it has of a request that fails, so the requests are small.
    constexpr size_t block_size = 1 << 20, request_size = 16 << 10;
    block_.resize(block_size);
    size_t filled = 0;
    while (filled < block_size && !cut_short_) {
        const la_ssize_t count =
            archive_read_data(archive_, &block_[filled], std::min(request_size, block_size - filled));
        if (count < 0) fail();
        if (count <= 0) break;
        filled += count;
    }
    return {block_.data(), filled};
}

size_t ArchiveReader::input_read() const { return std::min<size_t>(archive_filter_bytes(archive_, -1), input_size_); }

}  // namespace perfgap
