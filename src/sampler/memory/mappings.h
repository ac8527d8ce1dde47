#pragma once

#include <cstdint>
#include <optional>
#include <vector>

// What the kernel says of this process's memory. None of it holds the lock on the address space for long, as reading
// `smaps` of a large heap would, during which the program could map nothing.
namespace perfgap::sampler {

struct AddressRange {
    uintptr_t low = 0, high = 0;

    uintptr_t size() const { return high - low; }
    auto operator<=>(const AddressRange&) const = default;
};

struct Mapping {
    enum class Backing { anonymous, program_break, first_stack, java_heap_file, file };

    AddressRange range;
    uint64_t offset = 0;  // in the file
    Backing backing = Backing::anonymous;
    bool is_accessible = false, is_writable = false, is_executable = false;
};

// In order of address.
std::vector<Mapping> read_mappings();

// In bytes. The kernel keeps these, so they cost the same in any process.
struct ResidentTotals {
    int64_t anonymous = 0, files = 0, shared_memory = 0;

    int64_t sum() const { return anonymous + files + shared_memory; }
};
std::optional<ResidentTotals> read_resident_totals();

// Right only for memory that no file on a disk backs.
int64_t resident_bytes(AddressRange range);

// Those that another process has too. The kernel looks at every page for this, one mapping at a time.
int64_t read_shared_bytes();

// The top of each thread's stack, in order, where the C library tells the kernel.
std::vector<uintptr_t> read_stack_tops();

}  // namespace perfgap::sampler
