#include "sampler/memory/owners.h"

#include <fcntl.h>

#include <algorithm>

#include "sampler/stacks/loaded_library.h"
#include "sampler/system.h"

namespace perfgap::sampler {
namespace {

using recording::MemoryPart;
using Ranges = std::vector<AddressRange>;

constexpr uintptr_t largest_guard = 256 << 10, largest_usual_stack = 8 << 20;
constexpr uintptr_t arena_size = 64 << 20;  // glibc reserves so much for each arena but the first, and aligns it so

struct Stacks {
    Ranges living;
    Ranges likely;  // also those of fibers, and those that the C library keeps for the next thread
};

// A stack lies right above its guard. The kernel may have merged it with the mapping above, so its top is needed too.
Stacks stacks_in(std::span<const Mapping> mappings) {
    const std::vector<uintptr_t> tops = read_stack_tops();
    Stacks stacks;
    for (size_t i = 1; i < mappings.size(); ++i) {
        const Mapping &below = mappings[i - 1], &mapping = mappings[i];
        if (mapping.backing != Mapping::Backing::anonymous || !mapping.is_writable || below.is_accessible ||
            below.range.high != mapping.range.low)
            continue;
        const auto top = std::ranges::upper_bound(tops, mapping.range.low);
        if (top != tops.end() && *top <= mapping.range.high) {
            stacks.living.push_back({mapping.range.low, *top});
        } else if (below.range.size() <= largest_guard && mapping.range.size() <= largest_usual_stack) {
            stacks.likely.push_back(mapping.range);
        }
    }
    return stacks;
}

Ranges in_order_and_apart(Ranges ranges) {
    std::ranges::sort(ranges);
    Ranges joined;
    for (const AddressRange range : ranges) {
        if (joined.empty() || joined.back().high < range.low) joined.push_back(range);
        joined.back().high = std::max(joined.back().high, range.high);
    }
    return joined;
}

// Visits the pieces of a range, and says of each whether it lies in one of `ranges`, which are in order and apart.
template <typename Visit>
void split_by(AddressRange range, const Ranges& ranges, const Visit& visit) {
    auto next = std::ranges::upper_bound(ranges, range.low, {}, &AddressRange::high);
    for (; next != ranges.end() && next->low < range.high; ++next) {
        if (next->low > range.low) visit({range.low, next->low}, false);
        visit({std::max(range.low, next->low), std::min(range.high, next->high)}, true);
        range.low = next->high;
    }
    if (range.low < range.high) visit(range, false);
}

struct Layer {
    const Ranges& ranges;
    MemoryPart part;
};

// A page belongs to the first layer that has it.
void count_by_layer(AddressRange range, std::span<const Layer> layers, MemoryPart otherwise, MemoryBytes& bytes) {
    if (layers.empty()) {
        bytes[otherwise] += resident_bytes(range);
        return;
    }
    split_by(range, layers.front().ranges, [&](AddressRange piece, bool is_inside) {
        count_by_layer(piece, layers.subspan(is_inside ? layers.size() : 1),
                       is_inside ? layers.front().part : otherwise, bytes);
    });
}

bool malloc_is_glibcs() {
    const auto library = library_at(reinterpret_cast<uintptr_t>(&malloc));
    return library && (library->path.ends_with("/libc.so.6") || library->path.find("/libc-2.") != std::string::npos);
}

// An arena's first words are its owner, the arena before it, and its size.
Ranges arenas_in(std::span<const Mapping> mappings, const CarefulReader& reader) {
    Ranges arenas;
    for (const Mapping& mapping : mappings) {
        if (mapping.backing != Mapping::Backing::anonymous || !mapping.is_writable) continue;
        const uintptr_t first = (mapping.range.low + arena_size - 1) / arena_size * arena_size;
        for (uintptr_t at = first; at < mapping.range.high; at += arena_size) {
            if (resident_bytes({at, at + getpagesize()}) == 0) continue;
            const auto [owner, before, size] = reader.words_at<3>(at).value_or(std::array<uintptr_t, 3>{});
            if (owner != 0 && before % arena_size == 0 && size > 0 && size <= arena_size && size % 4096 == 0)
                arenas.push_back({at, at + arena_size});
        }
    }
    return arenas;
}

// A block that malloc maps for itself begins with 0 and its size, with the second bit set. In later releases of glibc
// that size leaves out these two words.
void add_mapped_blocks(AddressRange range, const CarefulReader& reader, Ranges& blocks) {
    const auto page = static_cast<uintptr_t>(getpagesize());
    for (uintptr_t at = range.low; at < range.high;) {
        // Reading a page that is not resident would make it look so.
        const auto header = resident_bytes({at, at + page}) > 0 ? reader.words_at<2>(at) : std::nullopt;
        uintptr_t size = header && (*header)[0] == 0 ? (*header)[1] - 2 : 0;
        if (size % page != 0) size += sizeof *header;
        const bool is_block = size > 0 && size % page == 0 && size <= range.high - at;
        if (is_block) blocks.push_back({at, at + size});
        at += is_block ? size : page;
    }
}

Ranges without(const Ranges& ranges, Ranges taken) {
    taken = in_order_and_apart(std::move(taken));
    Ranges rest;
    for (const AddressRange range : ranges) {
        split_by(range, taken, [&](AddressRange piece, bool is_taken) {
            if (!is_taken) rest.push_back(piece);
        });
    }
    return rest;
}

}  // namespace

CarefulReader::CarefulReader() : file_(open("/proc/self/mem", O_RDONLY | O_CLOEXEC)) {}

CarefulReader::~CarefulReader() {
    if (file_ >= 0) close(file_);
}

bool CarefulReader::read(uintptr_t address, std::span<std::byte> into) const {
    return pread(file_, into.data(), into.size(), static_cast<off_t>(address)) == std::ssize(into);
}

std::vector<AddressRange> ranges_set_aside(std::vector<AddressRange> known, bool has_run) {
    const CarefulReader reader;
    if (!malloc_is_glibcs() || !reader.words_at<1>(reinterpret_cast<uintptr_t>(&reader))) return {};
    const std::vector<Mapping> mappings = read_mappings();
    Ranges anonymous, written;
    for (const Mapping& mapping : mappings) {
        if (mapping.backing != Mapping::Backing::anonymous || mapping.is_executable) continue;
        anonymous.push_back(mapping.range);
        if (mapping.is_writable) written.push_back(mapping.range);
    }
    for (const Ranges& more : {stacks_in(mappings).living, arenas_in(mappings, reader)})
        known.insert(known.end(), more.begin(), more.end());
    for (const AddressRange range : has_run ? without(written, known) : Ranges())
        add_mapped_blocks(range, reader, known);
    return without(anonymous, known);
}

MemoryBytes count_anonymous(std::span<const Mapping> mappings, RuntimeMemory runtime) {
    for (Ranges* ranges : {&runtime.heap, &runtime.classes, &runtime.own})
        *ranges = in_order_and_apart(std::move(*ranges));
    const Stacks stacks = stacks_in(mappings);
    const std::array<Layer, 5> layers{{{runtime.heap, MemoryPart::heap},
                                       {runtime.classes, MemoryPart::classes},
                                       {stacks.living, MemoryPart::threads},
                                       {runtime.own, MemoryPart::runtime},
                                       {stacks.likely, MemoryPart::threads}}};
    MemoryBytes bytes;
    for (const Mapping& mapping : mappings) {
        if (!mapping.is_accessible) continue;
        if (mapping.backing == Mapping::Backing::anonymous && mapping.is_executable) {
            count_by_layer(mapping.range, std::span(layers).subspan(2, 1), MemoryPart::code, bytes);
        } else if (mapping.backing == Mapping::Backing::anonymous) {
            count_by_layer(mapping.range, layers, MemoryPart::malloc, bytes);
        } else if (mapping.backing == Mapping::Backing::program_break) {
            bytes[MemoryPart::malloc] += resident_bytes(mapping.range);
        } else if (mapping.backing == Mapping::Backing::first_stack) {
            bytes[MemoryPart::threads] += resident_bytes(mapping.range);
        }
    }
    return bytes;
}

int64_t count_heap_file(std::span<const Mapping> mappings) {
    std::vector<Mapping> views;
    std::ranges::copy_if(mappings, std::back_inserter(views),
                         [](const Mapping& mapping) { return mapping.backing == Mapping::Backing::java_heap_file; });
    std::ranges::sort(views, {}, &Mapping::offset);
    int64_t bytes = 0;
    uint64_t counted = 0;  // the file up to here
    for (const Mapping& view : views) {
        const uint64_t end = view.offset + view.range.size();
        if (end > counted)
            bytes += resident_bytes({view.range.high - (end - std::max(counted, view.offset)), view.range.high});
        counted = std::max(counted, end);
    }
    return bytes;
}

}  // namespace perfgap::sampler
