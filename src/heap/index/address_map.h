#pragma once

#include <bit>

#include "heap/index/columns.h"
#include "heap/index/scratch.h"
#include "heap/model.h"

// From an address to its object in constant time. One bit marks each address at which an object starts, so that the
// bits before it give the object's rank by address. Neighbouring addresses share cache lines, which a hash table's
// would not, and most references are to neighbours. Most dumps list objects by address, so in most pages the rank
// gives the id. The ids of the other pages are in a list.
namespace perfgap::heap {

namespace address_map {

// An address, without the low bits that are zero in all of them, is a slot: region, page, word and bit.
inline constexpr int word_bits = 5, page_bits = 12, region_bits = 25;
inline constexpr size_t words_per_page = 1 << (page_bits - word_bits),
                        pages_per_region = 1 << (region_bits - page_bits);

struct Word {
    uint32_t starts = 0;  // a bit for each slot
    uint32_t rank = 0;    // of its first object: the id, or the place in the list
};

// A page's number is stored with this if its ids are in the list.
inline constexpr uint32_t listed = 1U << 31;

}  // namespace address_map

class AddressMap {
public:
    explicit AddressMap(const Path& index);

    // `none` if no object starts there.
    ObjectId find(uint64_t address) const { return id_at(place_of(address), address); }

    // The same for many, with their cache misses overlapped.
    void find_all(std::span<const uint64_t> addresses, std::vector<ObjectId>& ids) const;

private:
    friend uint64_t build_address_map(const Path&, uint64_t, const ScratchSpace&);

    struct Place {
        size_t word = 0;
        bool is_listed = false;
    };

    // Page 0 is empty, and stands for all that are missing.
    Place place_of(uint64_t address) const {
        using namespace address_map;
        const uint64_t slot = address >> shift_, wanted = slot >> region_bits;
        size_t region = likely_regions_[wanted % likely_regions_.size()];
        if (regions_[region] != wanted) [[unlikely]]
            region = std::ranges::lower_bound(regions_, wanted) - regions_.begin();
        if (regions_[region] != wanted || slot << shift_ != address) [[unlikely]]
            return {};
        const uint32_t page = pages_[region * pages_per_region + (slot >> page_bits) % pages_per_region];
        return {(page & ~listed) * words_per_page + (slot >> word_bits) % words_per_page, (page & listed) != 0};
    }
    uint32_t rank_of(size_t word_index, uint64_t address) const {
        const address_map::Word word = words_[word_index];
        const uint32_t bit = 1U << ((address >> shift_) % 32);
        return (word.starts & bit) == 0 ? none : word.rank + std::popcount(word.starts & (bit - 1));
    }
    ObjectId id_at(Place place, uint64_t address) const {
        const uint32_t rank = rank_of(place.word, address);
        return place.is_listed && rank != none ? ids_[rank] : rank;
    }

    int shift_ = 0;
    std::vector<uint64_t> regions_;  // and one more, above them all
    std::array<uint16_t, 256> likely_regions_{};
    Column<uint32_t> pages_;
    Column<address_map::Word> words_;
    Column<ObjectId> ids_;
};

// Writes the map of the index's address column. Returns how many objects share an address with another.
// `address_bits` is all addresses combined.
uint64_t build_address_map(const Path& index, uint64_t address_bits, const ScratchSpace& space);

}  // namespace perfgap::heap
