#include "heap/index/address_map.h"

#include <atomic>

namespace perfgap::heap {
namespace {

using namespace address_map;

constexpr auto regions_file = "map_regions", pages_file = "map_pages", words_file = "map_words", ids_file = "map_ids";

// The pages in which objects start, in order.
std::vector<uint64_t> used_pages(const WideColumn& addresses, int shift) {
    std::vector<uint64_t> all;
    std::mutex all_lock;
    const auto keep_distinct = [](std::vector<uint64_t>& pages) {
        std::ranges::sort(pages);
        pages.erase(std::ranges::unique(pages).begin(), pages.end());
    };
    for_ranges(addresses.size(), [&](uint64_t begin, uint64_t end) {
        std::vector<uint64_t> pages;
        for (uint64_t id = begin; id < end; ++id) {
            const uint64_t page = addresses[id] >> shift >> page_bits;
            if (pages.empty() || pages.back() != page) pages.push_back(page);
        }
        addresses.release(begin, end);
        keep_distinct(pages);
        const std::lock_guard lock(all_lock);
        if (all.size() + pages.size() > all.capacity()) keep_distinct(all);
        all.insert(all.end(), pages.begin(), pages.end());
    });
    keep_distinct(all);
    return all;
}

// Returns the number of pages, with the empty one.
size_t write_directory(const Path& index, const WideColumn& addresses, int shift) {
    // Enough for a heap of 2 TiB. Random addresses would each ask for a region's table.
    constexpr size_t most_regions = 1 << 13;
    std::vector<uint64_t> regions{static_cast<uint64_t>(shift)};  // the shift, then the regions
    std::vector<uint32_t> table;
    uint32_t count = 1;
    for (const uint64_t page : used_pages(addresses, shift)) {
        if (regions.size() == 1 || regions.back() != page / pages_per_region) {
            if (regions.size() > most_regions)
                throw Error("the dump is corrupt: its objects' addresses are scattered over too much memory");
            regions.push_back(page / pages_per_region);
            table.resize(table.size() + pages_per_region);
        }
        table[table.size() - pages_per_region + page % pages_per_region] = count++;
    }
    ColumnWriter(index / regions_file).write(0, regions);
    ColumnWriter(index / pages_file).write(0, table);
    return count;
}

}  // namespace

AddressMap::AddressMap(const Path& index)
    : pages_(index / pages_file), words_(index / words_file), ids_(index / ids_file) {
    const Column<uint64_t> regions(index / regions_file);
    shift_ = static_cast<int>(regions[0]);
    regions_.assign(regions.data() + 1, regions.data() + regions.size());
}

void AddressMap::find_all(std::span<const uint64_t> addresses, std::vector<ObjectId>& ids) const {
    constexpr size_t in_flight = 64;
    std::array<size_t, in_flight> words{};
    ids.resize(addresses.size());
    for (size_t first = 0; first < addresses.size(); first += in_flight) {
        const size_t count = std::min(in_flight, addresses.size() - first);
        for (size_t i = 0; i < count; ++i) __builtin_prefetch(&words_[words[i] = word_of(addresses[first + i])]);
        for (size_t i = 0; i < count; ++i) ids[first + i] = rank_of(words[i], addresses[first + i]);
    }
    for (ObjectId& id : ids) id = id_of_rank(id);
}

uint64_t build_address_map(const Path& index, uint64_t address_bits, const ScratchSpace& space) {
    const WideColumn addresses(index / columns::address);
    const int shift = std::min(std::countr_zero(address_bits), 8);
    const Scratch<Word> words(space, write_directory(index, addresses, shift) * words_per_page);
    const ColumnWriter words_writer(index / words_file), ids_writer(index / ids_file);
    const auto for_each_address = [&](auto visit) {
        const AddressMap map(index);
        for_ranges(addresses.size(), [&](uint64_t begin, uint64_t end) {
            visit(map, begin, end);
            addresses.release(begin, end);
        });
    };
    for_each_address([&](const AddressMap& map, uint64_t begin, uint64_t end) {
        // Neighbours share a word, and need only one atomic write.
        size_t word = 0;
        uint32_t starts = 0;
        for (uint64_t id = begin; id < end; ++id) {
            const uint64_t address = addresses[id];
            if (const size_t next = map.word_of(address); next != word) {
                std::atomic_ref(words[std::exchange(word, next)].starts)
                    .fetch_or(std::exchange(starts, 0), std::memory_order_relaxed);
            }
            starts |= 1U << ((address >> shift) % 32);
        }
        std::atomic_ref(words[word].starts).fetch_or(starts, std::memory_order_relaxed);
    });
    uint32_t distinct = 0;
    for (Word& word : words.values()) word.rank = std::exchange(distinct, distinct + std::popcount(word.starts));
    words_writer.write<Word>(0, words.values());

    const Scratch<ObjectId> ids(space, distinct);
    for_each_address([&](const AddressMap& map, uint64_t begin, uint64_t end) {
        for (uint64_t id = begin; id < end; ++id) {
            const uint64_t address = addresses[id];
            std::atomic_ref(ids[map.rank_of(map.word_of(address), address)]).store(id, std::memory_order_relaxed);
        }
    });
    for_ranges(distinct, [&](uint64_t begin, uint64_t end) {
        ids_writer.write<ObjectId>(begin, ids.values().subspan(begin, end - begin));
    });
    return addresses.size() - distinct;
}

}  // namespace perfgap::heap
