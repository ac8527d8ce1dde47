#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

namespace perfgap::heap {

struct CoreFlavour {
    enum class Arrays : uint8_t { adjacent, off_heap, in_leaves };
    enum class Moment : uint8_t { paused, running, collecting, collecting_in_own_thread };

    bool compressed = true;
    uint32_t shift = 0;
    Arrays large_arrays = Arrays::adjacent;
    unsigned seed = 0;
    std::string_view region_type = "ADDRESS_ORDERED";
    Moment moment = Moment::paused;
    std::string_view mapped_file = "/jdk/lib/default/libj9vm29.so";
    bool is_built_for_both_widths = true;
};

inline constexpr std::array core_flavours{
    CoreFlavour{},
    CoreFlavour{true, 3, CoreFlavour::Arrays::in_leaves, 1, "ADDRESS_ORDERED_MARKED"},
    CoreFlavour{false, 0, CoreFlavour::Arrays::off_heap, 2},
    CoreFlavour{false, 0, CoreFlavour::Arrays::in_leaves, 3},
    CoreFlavour{true, 3, CoreFlavour::Arrays::off_heap, 4, "ADDRESS_ORDERED_MARKED"},
    CoreFlavour{.seed = 5, .is_built_for_both_widths = false}};

struct SampleCore {
    std::string bytes;
    std::map<std::string, uint64_t> addresses;  // of the objects that tests ask about
    uint64_t objects = 0, heap_bytes = 0;       // the heap is the end of the file
};

// A small JVM with objects of each kind, each held in another way, and a thread in native, compiled and interpreted
// code.
SampleCore sample_core(const CoreFlavour& flavour);

}  // namespace perfgap::heap
