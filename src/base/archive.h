#pragma once

#include <string>
#include <string_view>

struct archive;

// zip and tar, plain or compressed, and the compressions that only libarchive reads here: xz and bzip2.
namespace perfgap {

bool is_archive(std::string_view input);

// Reads the files of an archive in order, leaving out folders, empty files, READMEs and what macOS adds.
class ArchiveReader {
public:
    ArchiveReader(std::string_view input, std::string name);
    ArchiveReader(const ArchiveReader&) = delete;
    ~ArchiveReader();

    bool next_file();
    const std::string& file_name() const { return file_name_; }  // empty where a single file was compressed
    // Empty at the file's end. Only a file's last block is short.
    std::string_view next_block();
    size_t input_read() const;
    bool cut_short() const { return cut_short_; }

private:
    void fail();

    archive* archive_;
    size_t input_size_;
    std::string name_, file_name_, block_;
    bool cut_short_ = false;
};

}  // namespace perfgap
