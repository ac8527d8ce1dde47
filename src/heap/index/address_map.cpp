#include "heap/index/address_map.h"

#include <atomic>

namespace perfgap::heap {
namespace {

using namespace address_map;

constexpr auto regions_file = "map_regions", pages_file = "map_pages", words_file = "map_words", ids_file = "map_ids";

struct Page {
    uint64_t number = 0;
    ObjectId first = none;  // of its objects, if the others follow that one in the order of their addresses
};

void keep_distinct(std::vector<Page>& pages) {
    std::ranges::sort(pages, {}, &Page::number);
    for (size_t i = pages.size(); i-- > 1;) {
        if (pages[i].number == pages[i - 1].number) pages[i - 1].first = none;
    }
    pages.erase(std::ranges::unique(pages, {}, &Page::number).begin(), pages.end());
}

// The pages in which objects start, in order.
std::vector<Page> used_pages(const WideColumn& addresses, int shift) {
    std::vector<Page> all;
    std::mutex all_lock;
    for_ranges(addresses.size(), [&](uint64_t begin, uint64_t end) {
        std::vector<Page> pages;
        for (uint64_t id = begin, previous = 0; id < end; ++id) {
            const uint64_t slot = addresses[id] >> shift;
            if (id == begin || (slot ^ previous) >> page_bits != 0) {
                pages.push_back({slot >> page_bits, static_cast<ObjectId>(id)});
            } else if (slot <= previous) {
                pages.back().first = none;
            }
            previous = slot;
        }
        addresses.release(begin, end);
        keep_distinct(pages);
        const std::lock_guard lock(all_lock);
        if (all.size() + pages.size() > all.capacity()) {
            keep_distinct(all);
            all.reserve(2 * (all.size() + pages.size()));
        }
        all.insert(all.end(), pages.begin(), pages.end());
    });
    keep_distinct(all);
    return all;
}

void write_directory(const Path& index, const std::vector<Page>& pages, int shift) {
    // Enough for a heap of 2 TiB. Random addresses would each ask for a region's table.
    constexpr size_t most_regions = 1 << 13;
    std::vector<uint64_t> regions{static_cast<uint64_t>(shift)};  // the shift, then the regions
    std::vector<uint32_t> table;
    uint32_t count = 1;
    for (const auto& [page, first] : pages) {
        if (regions.size() == 1 || regions.back() != page / pages_per_region) {
            if (regions.size() > most_regions)
                throw Error("the dump is corrupt: its objects' addresses are scattered over too much memory");
            regions.push_back(page / pages_per_region);
            table.resize(table.size() + pages_per_region);
        }
        table[table.size() - pages_per_region + page % pages_per_region] = count++ | (first == none ? listed : 0);
    }
    ColumnWriter(index / regions_file).write(0, regions);
    ColumnWriter(index / pages_file).write(0, table);
}

struct Ranked {
    uint32_t all = 0, listed = 0;
};

Ranked rank_words(const std::vector<Page>& pages, const Scratch<Word>& words) {
    Ranked ranked;
    for (size_t page = 0; page < pages.size(); ++page) {
        const uint32_t first = pages[page].first == none ? ranked.listed : pages[page].first;
        uint32_t next = first;
        for (Word& word : words.values().subspan((page + 1) * words_per_page, words_per_page))
            word.rank = std::exchange(next, next + std::popcount(word.starts));
        ranked.all += next - first;
        if (pages[page].first == none) ranked.listed = next;
    }
    return ranked;
}

}  // namespace

AddressMap::AddressMap(const Path& index)
    : pages_(index / pages_file), words_(index / words_file), ids_(index / ids_file) {
    const Column<uint64_t> regions(index / regions_file);
    shift_ = static_cast<int>(regions[0]);
    regions_.assign(regions.data() + 1, regions.data() + regions.size());
    for (size_t i = 0; i < regions_.size(); ++i) likely_regions_[regions_[i] % likely_regions_.size()] = i;
    regions_.push_back(UINT64_MAX);
}

void AddressMap::find_all(std::span<const uint64_t> addresses, std::vector<ObjectId>& ids) const {
    constexpr size_t in_flight = 128;
    std::array<Place, in_flight> places{};
    std::array<size_t, in_flight> in_list{};
    ids.resize(addresses.size());
    for (size_t first = 0; first < addresses.size(); first += in_flight) {
        const size_t count = std::min(in_flight, addresses.size() - first);
        for (size_t i = 0; i < count; ++i) {
            places[i] = place_of(addresses[first + i]);
            __builtin_prefetch(&words_[places[i].word]);
        }
        size_t listed_count = 0;
        for (size_t i = 0; i < count; ++i) {
            ids[first + i] = rank_of(places[i].word, addresses[first + i]);
            in_list[listed_count] = first + i;
            listed_count += static_cast<size_t>(places[i].is_listed) & static_cast<size_t>(ids[first + i] != none);
        }
        for (const size_t i : std::span(in_list).first(listed_count)) ids[i] = ids_[ids[i]];
    }
}

uint64_t build_address_map(const Path& index, uint64_t address_bits, const ScratchSpace& space) {
    const WideColumn addresses(index / columns::address);
    const int shift = std::min(std::countr_zero(address_bits), 8);
    const std::vector<Page> pages = used_pages(addresses, shift);
    write_directory(index, pages, shift);
    const Scratch<Word> words(space, (pages.size() + 1) * words_per_page);
    const ColumnWriter words_writer(index / words_file), ids_writer(index / ids_file);
    // Calls `visit(map, place, begin, end)` for each run of objects in one page, with the place of the first.
    const auto for_each_run = [&](auto visit) {
        const AddressMap map(index);
        for_ranges(addresses.size(), [&](uint64_t begin, uint64_t end) {
            for (uint64_t first = begin, next = begin; first < end; first = next) {
                const uint64_t address = addresses[first];
                while (next < end && (addresses[next] ^ address) >> shift >> page_bits == 0) ++next;
                visit(map, map.place_of(address), first, next);
            }
            addresses.release(begin, end);
        });
    };
    const auto word_of = [&](AddressMap::Place in_page, uint64_t address) {
        return in_page.word - in_page.word % words_per_page + (address >> shift >> word_bits) % words_per_page;
    };
    for_each_run([&](const AddressMap&, AddressMap::Place page, uint64_t begin, uint64_t end) {
        for (uint64_t id = begin; id < end; ++id) {
            const uint32_t bit = 1U << ((addresses[id] >> shift) % 32);
            uint32_t& starts = words[word_of(page, addresses[id])].starts;
            // A page that is not listed has no other run.
            page.is_listed ? std::atomic_ref(starts).fetch_or(bit, std::memory_order_relaxed) : starts |= bit;
        }
    });
    const Ranked ranked = rank_words(pages, words);
    words_writer.write<Word>(0, words.values());

    const Scratch<ObjectId> ids(space, ranked.listed);
    for_each_run([&](const AddressMap& map, AddressMap::Place page, uint64_t begin, uint64_t end) {
        for (uint64_t id = begin; page.is_listed && id < end; ++id) {
            const uint32_t rank = map.rank_of(word_of(page, addresses[id]), addresses[id]);
            std::atomic_ref(ids[rank]).store(id, std::memory_order_relaxed);
        }
    });
    ids_writer.write<ObjectId>(0, ids.values());
    return addresses.size() - ranked.all;
}

}  // namespace perfgap::heap
