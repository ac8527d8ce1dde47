#pragma once

#include "base/error.h"
#include "heap/formats/cursor.h"

// System cores of OpenJ9. docs/reference/heap-cores.md says what is read from them.
namespace perfgap::heap::core {

// A structure is not in the core, or makes no sense. Whoever can do without it catches this, and counts the loss.
class Unreadable : public Error {
public:
    using Error::Error;
};

// The address space of a process, from its 64-bit little-endian ELF core.
class Memory {
public:
    struct Segment {
        uint64_t address = 0;
        std::string_view bytes;

        uint64_t end() const { return address + bytes.size(); }
    };

    explicit Memory(const DumpFile& file);

    const DumpFile& file() const { return file_; }
    bool is_x86() const { return is_x86_; }
    uint64_t lost_bytes() const { return lost_bytes_; }  // by which the file was cut short

    // Whether the process had mapped a file with this in its path. Empty if the core does not say.
    std::optional<bool> had_mapped(std::string_view name) const;

    // The general registers of a thread; none if the core lacks them.
    std::vector<uint64_t> registers_of(uint64_t thread_id) const;

    // The lowest address, a multiple of 8, that holds `text` and that `accept` takes; or 0. Skips the file's holes.
    uint64_t find(std::string_view text, const std::function<bool(uint64_t)>& accept) const;

    // All that surrounds an address without a gap, and all of that from the address on. Empty if the core lacks it.
    Segment segment_at(uint64_t address) const;
    std::string_view from(uint64_t address) const;
    // The first address from this one on that the core has, or UINT64_MAX.
    uint64_t next_present(uint64_t address) const;

    uint64_t offset_of(std::string_view part) const { return part.begin() - mapping_.bytes().begin(); }
    void release(uint64_t begin_address, uint64_t end_address) const;

    // What follows is for the VM's own structures, and for one thread. It throws Unreadable.
    std::string_view bytes(uint64_t address, uint64_t count) const;
    uint64_t number(uint64_t address, size_t width) const { return little_endian(bytes(address, width)); }
    uint64_t word(uint64_t address) const { return number(address, 8); }

    // Corrupt structures may share their parts without end. So the work done on them is limited by the file's size.
    void spend(uint64_t work) const;

private:
    void read_program_headers();
    void read_notes(std::string_view notes);
    void join_segments();
    std::vector<Segment>::const_iterator first_ending_after(uint64_t address) const;

    const DumpFile& file_;
    MappedFile mapping_;
    std::vector<Segment> segments_;  // in order, and without overlap
    std::optional<std::string_view> mapped_files_;
    std::map<uint64_t, std::string_view> registers_;  // by thread
    bool is_x86_ = false;
    uint64_t lost_bytes_ = 0;
    mutable uint64_t work_left_;
};

}  // namespace perfgap::heap::core
