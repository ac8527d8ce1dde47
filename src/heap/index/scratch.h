#pragma once

#include <optional>
#include <span>

#include "base/file.h"

namespace perfgap::heap {

// Where large working arrays live: in memory, or in unnamed files if that is short. The kernel then pages them out
// instead of killing the process.
struct ScratchSpace {
    Path directory;
    bool in_files = false;
};

// The space for working on so many objects. Unless `memory` gives the bytes that may be used, they are the least of
// what is available, the cgroups' limits and the process's own.
ScratchSpace scratch_space_for(uint64_t objects, const Path& directory, std::optional<uint64_t> memory = {});

// An unnamed private file that vanishes with its last user. For a moment it has a name that starts like this.
inline constexpr std::string_view temporary_prefix = "scratch-";
Descriptor temporary_file(const Path& directory);

void* map_scratch(const ScratchSpace& space, size_t bytes);
void unmap_scratch(void* start, size_t bytes);
void release_scratch(void* start, size_t bytes);

// Starts as zeros, and takes memory only where it is touched.
template <typename T>
class Scratch {
public:
    Scratch() = default;
    Scratch(const ScratchSpace& space, size_t count)
        : values_(static_cast<T*>(map_scratch(space, count * sizeof(T))), count) {}
    Scratch(Scratch&& other) noexcept : values_(std::exchange(other.values_, {})) {}
    Scratch& operator=(Scratch&& other) noexcept {
        std::swap(values_, other.values_);
        return *this;
    }
    ~Scratch() { unmap_scratch(values_.data(), values_.size_bytes()); }

    T& operator[](size_t i) const { return values_[i]; }
    std::span<T> values() const { return values_; }
    size_t size() const { return values_.size(); }

    // Gives back the memory of values that will not be used again.
    void release(size_t begin, size_t end) const { release_scratch(values_.data() + begin, (end - begin) * sizeof(T)); }

private:
    std::span<T> values_;
};

}  // namespace perfgap::heap
