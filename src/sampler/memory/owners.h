#pragma once

#include <span>

#include "recording/memory_parts.h"
#include "sampler/memory/mappings.h"

// Tells whose each anonymous page is.
namespace perfgap::sampler {

using MemoryBytes = recording::ByMemoryPart<int64_t>;

// What only the runtime knows of its memory.
struct RuntimeMemory {
    std::vector<AddressRange> heap, classes, own;
    int64_t heap_in_use = 0;
    int64_t live_heap = 0;  // once after each collection that the agent asked for, if the runtime counts that
    // Bytes whose place is unknown, and which would otherwise count as malloc's.
    int64_t unplaced_heap = 0, unplaced_classes = 0, direct_buffers = 0;
    bool is_fork = false;
};

// Reads this process's memory, and fails where a load would fault.
class CarefulReader {
public:
    CarefulReader();
    CarefulReader(const CarefulReader&) = delete;
    ~CarefulReader();

    template <size_t Count>
    std::optional<std::array<uintptr_t, Count>> words_at(uintptr_t address) const {
        std::array<uintptr_t, Count> words{};
        return read(address, std::as_writable_bytes(std::span(words))) ? std::optional(words) : std::nullopt;
    }

private:
    bool read(uintptr_t address, std::span<std::byte> into) const;

    int file_;
};

// The anonymous memory, reserved or in use, that is not `known`, a stack or malloc's. Once a runtime has started, that
// is what it has set aside for itself. `has_run` says that the program may have taken large blocks from malloc by now.
// Empty unless malloc is glibc's, as no other's memory can be told from it.
std::vector<AddressRange> ranges_set_aside(std::vector<AddressRange> known, bool has_run);

// The resident bytes of anonymous memory, with all of the heap as `heap`.
MemoryBytes count_anonymous(std::span<const Mapping> mappings, RuntimeMemory runtime);

// ZGC keeps its heap in a file, and before JDK 21 maps each page three times.
int64_t count_heap_file(std::span<const Mapping> mappings);

}  // namespace perfgap::sampler
