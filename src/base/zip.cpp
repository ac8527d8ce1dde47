#include "base/zip.h"

#include <libdeflate.h>
#include <unistd.h>

#include <cstring>
#include <memory>

#include "base/error.h"

namespace perfgap {
namespace {

constexpr uint16_t zip_stored = 0;

template <typename Number>
Number zip_number(std::string_view bytes, size_t offset) {
    Number number = 0;
    std::memcpy(&number, &bytes[offset], sizeof number);
    return number;
}

// Numbers that do not fit 32 bits stand in an extra field, in this order.
void read_wide_numbers(std::string_view extra, Zip::Entry& entry) {
    while (extra.size() >= 4) {
        std::string_view field = extra.substr(4, zip_number<uint16_t>(extra, 2));
        const bool is_zip64 = zip_number<uint16_t>(extra, 0) == 1;
        extra.remove_prefix(4 + field.size());
        for (uint64_t* number : {&entry.size, &entry.packed_size, &entry.offset}) {
            if (!is_zip64 || *number != UINT32_MAX || field.size() < 8) continue;
            *number = zip_number<uint64_t>(field, 0);
            field.remove_prefix(8);
        }
    }
}

}  // namespace

Zip::Zip(const Path& file) : name_(file) {
    std::error_code error;
    size_ = std::filesystem::file_size(file, error);
    if (error) fail(error.message());
    read_range_ = [file](uint64_t offset, uint64_t size) {
        std::string bytes(size, '\0');
        if (pread(open_for_reading(file).get(), bytes.data(), size, static_cast<off_t>(offset)) != std::ssize(bytes))
            throw Error("cannot read {}: it ends early", file.string());
        return bytes;
    };
    read_directory();
}

Zip::Zip(const Zip& outer, const Entry& nested)
    : name_(fmt::format("{} in {}", nested.name, outer.name_)),
      size_(nested.method == zip_stored ? nested.packed_size : nested.size) {
    if (nested.method == zip_stored) {
        read_range_ = [read = outer.read_range_, start = outer.start_of_data(nested)](uint64_t offset, uint64_t size) {
            return read(start + offset, size);
        };
    } else {
        read_range_ = [bytes = std::make_shared<std::string>(outer.read(nested))](uint64_t offset, uint64_t size) {
            return bytes->substr(offset, size);
        };
    }
    read_directory();
}

void Zip::fail(std::string_view cause) const { throw Error("cannot read {}: {}", name_, cause); }

std::string Zip::bytes_at(uint64_t offset, uint64_t size) const {
    if (offset > size_ || size > size_ - offset) fail("it ends early");
    return read_range_(offset, size);
}

void Zip::read_directory() {
    constexpr size_t end_size = 22, locator_size = 20, wide_end_size = 56, entry_size = 46, longest_comment = 0xFFFF;
    constexpr size_t wide_size = wide_end_size + locator_size;
    const uint64_t tail_start = size_ - std::min<uint64_t>(size_, wide_size + end_size + longest_comment);
    const std::string tail = bytes_at(tail_start, size_ - tail_start);
    size_t end = tail.size() < end_size ? std::string::npos : tail.rfind("PK\5\6", tail.size() - end_size);
    if (end == std::string::npos) fail("it has no central directory");
    uint64_t size = zip_number<uint32_t>(tail, end + 12), stated_start = zip_number<uint32_t>(tail, end + 16);
    is_zip64_ = end >= wide_size && tail.compare(end - wide_size, 4, "PK\6\6") == 0;
    if (is_zip64_) {
        end -= wide_size;
        size = zip_number<uint64_t>(tail, end + 40);
        stated_start = zip_number<uint64_t>(tail, end + 48);
    }
    const uint64_t start = tail_start + end - size;
    directory_ = bytes_at(start, size);
    for (std::string_view rest = directory_; !rest.empty();) {
        if (rest.size() < entry_size || !rest.starts_with("PK\1\2")) fail("its central directory is damaged");
        const size_t name_end = entry_size + zip_number<uint16_t>(rest, 28);
        const size_t extra_size = zip_number<uint16_t>(rest, 30);
        const size_t whole = name_end + extra_size + zip_number<uint16_t>(rest, 32);
        if (whole > rest.size()) fail("its central directory is damaged");
        Entry entry{.name = rest.substr(entry_size, name_end - entry_size),
                    .crc = zip_number<uint32_t>(rest, 16),
                    .method = zip_number<uint16_t>(rest, 10),
                    .size = zip_number<uint32_t>(rest, 24),
                    .packed_size = zip_number<uint32_t>(rest, 20),
                    .offset = zip_number<uint32_t>(rest, 42)};
        read_wide_numbers(rest.substr(name_end, extra_size), entry);
        entry.offset += start - stated_start;  // a launch script may stand before the archive
        entries_.push_back(entry);
        rest.remove_prefix(whole);
    }
}

uint64_t Zip::start_of_data(const Entry& entry) const {
    const std::string header = bytes_at(entry.offset, 30);
    const uint64_t start =
        entry.offset + header.size() + zip_number<uint16_t>(header, 26) + zip_number<uint16_t>(header, 28);
    if (!header.starts_with("PK\3\4") || start > size_ || entry.packed_size > size_ - start)
        fail("an entry is damaged");
    return start;
}

std::string Zip::read(const Entry& entry) const {
    constexpr uint64_t largest_entry = 1 << 30, best_ratio_of_deflate = 1032;
    if (entry.size > largest_entry || entry.size / best_ratio_of_deflate > entry.packed_size)
        fail("an entry is too large");
    std::string bytes = bytes_at(start_of_data(entry), entry.packed_size);
    if (entry.method != zip_stored) {
        const std::string packed = std::exchange(bytes, std::string(entry.size, '\0'));
        const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decoder(
            libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
        // The checksum tells whether this worked.
        libdeflate_deflate_decompress(decoder.get(), packed.data(), packed.size(), bytes.data(), bytes.size(), nullptr);
    }
    if (libdeflate_crc32(0, bytes.data(), bytes.size()) != entry.crc) fail("an entry is damaged");
    return bytes;
}

}  // namespace perfgap
