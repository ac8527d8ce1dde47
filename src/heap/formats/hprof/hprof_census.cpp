#include "heap/formats/hprof/hprof_census.h"

#include <algorithm>
#include <mutex>

#include "base/parallel.h"

namespace perfgap::heap::hprof {
namespace {

// Old JVMs write the whole heap as one segment. It is cut up so that later passes can use all CPUs.
constexpr uint64_t largest_part = 16 << 20;

class Counter {
public:
    Counter(const DumpFile& file, const Stretch& stretch, uint32_t id_bytes, uint64_t chunk_class)
        : file_(file), id_bytes_(id_bytes), chunk_class_(chunk_class) {
        census_.parts.push_back({stretch});
        cut_at_ = stretch.begin + largest_part;
        start_ = stretch.begin;
    }

    void record_starts(uint64_t offset, uint64_t segment_end) {
        start_ = offset;
        if (offset < cut_at_) [[likely]]
            return;
        const uint64_t end = close_part(offset);
        census_.parts.push_back({{offset, end, segment_end}});
        cut_at_ = offset + largest_part;
    }

    void instance(uint64_t address, uint64_t class_address, Cursor& cursor, uint64_t bytes) {
        ClassCount& tally = tally_of(address, class_address);
        if (tally.objects == 0) tally.field_bytes = bytes;
        if (tally.field_bytes != bytes || tally.is_array) [[unlikely]]
            throw_unlike(file_, start_);
        count(tally);
        if (class_address != chunk_class_) [[likely]]
            return cursor.skip(bytes);
        census_.stack_chunks.append(cursor.take(bytes), bytes);
    }

    void object_array(uint64_t address, uint64_t class_address, Cursor& cursor, uint64_t length) {
        count_array(tally_of(address, class_address), length, Type::reference);
        cursor.skip(length * id_bytes_);
    }

    void primitive_array(uint64_t address, Type type, uint64_t length, uint64_t /*data_offset*/) {
        measure_gap_to(address);
        count_array(census_.primitive_arrays[static_cast<size_t>(type)], length, type);
    }

    void class_record(ClassRecord record) { census_.classes.push_back(std::move(record)); }
    void root(const RootRecord& record) { census_.roots.push_back(record); }

    Census finish(bool cut_short) {
        close_part(cut_short ? start_ : census_.parts.back().stretch.end);
        return std::move(census_);
    }

    [[noreturn]] static void throw_unlike(const DumpFile& file, uint64_t offset) {
        throw_corrupt(file, offset, "an object is unlike the others of its class");
    }

private:
    // Returns where the part was to end.
    uint64_t close_part(uint64_t end) {
        close_range();
        range_start_ = previous_address_;
        census_.parts.back().objects = std::exchange(objects_, 0);
        return std::exchange(census_.parts.back().stretch.end, end);
    }

    // Most collectors list objects by address. Where one jumps about instead, the ranges become one.
    void close_range() {
        constexpr size_t most_ranges = 64;
        std::vector<AddressRange>& ranges = census_.parts.back().addresses;
        if (previous_ == nullptr) return;
        ranges.push_back({range_start_, previous_address_});
        if (ranges.size() < most_ranges) return;
        ranges = {{std::ranges::min(ranges, {}, &AddressRange::first).first,
                   std::ranges::max(ranges, {}, &AddressRange::last).last}};
    }

    // The look-up may move the tallies, so the previous object is dealt with first.
    ClassCount& tally_of(uint64_t address, uint64_t class_address) {
        measure_gap_to(address);
        return census_.by_class[class_address];
    }

    void measure_gap_to(uint64_t address) {
        if (previous_ != nullptr && address > previous_address_ && address - previous_address_ < uint64_t{1} << 40) {
            const auto rest = static_cast<int64_t>(address - previous_address_ - previous_data_);
            previous_->evidence.gap.add(rest);
            if (previous_->is_array)
                previous_->evidence.gap_wide_references.add(rest - static_cast<int64_t>(previous_data_));
        }
        if (address - previous_address_ > 1 << 24) [[unlikely]] {
            close_range();
            range_start_ = address;
        }
        previous_address_ = address;
        census_.address_bits |= address;
    }

    void count(ClassCount& tally, uint64_t data = 0) {
        if (tally.objects++ == 0) tally.first_offset = start_;
        ++objects_;
        previous_ = &tally;
        previous_data_ = data;
    }

    void count_array(ClassCount& tally, uint64_t length, Type type) {
        if (!tally.is_array) [[unlikely]] {
            if (tally.objects > 0) throw_unlike(file_, start_);
            tally.is_array = true;
        }
        // Grown as needed, since most array classes have a few short arrays.
        const size_t remainder = length % ClassCount::largest_alignment;
        if (remainder >= tally.arrays_by_remainder.size()) [[unlikely]]
            tally.arrays_by_remainder.resize(remainder + 1);
        ++tally.arrays_by_remainder[remainder];
        tally.elements += length;
        // HotSpot writes as many elements as a record's length of 32 bits allows, and gives that as the array's length.
        constexpr uint64_t longest_header = 25;
        if ((length + 1) * width_of(type, id_bytes_) + longest_header > UINT32_MAX) [[unlikely]] {
            ++census_.shortened_arrays;
            census_.lacks_references |= type == Type::reference;
        }
        count(tally, length * width_of(type, 4));
    }

    const DumpFile& file_;
    uint32_t id_bytes_;
    uint64_t chunk_class_;
    Census census_;
    uint64_t start_ = 0, cut_at_ = 0, objects_ = 0;
    ClassCount* previous_ = nullptr;
    uint64_t previous_address_ = 0, previous_data_ = 0, range_start_ = 0;
};

void merge(ClassCount& total, const ClassCount& more, const DumpFile& file) {
    if (more.objects == 0) return;
    if (total.objects == 0) {
        total = more;
        return;
    }
    if (total.field_bytes != more.field_bytes || total.is_array != more.is_array) {
        Counter::throw_unlike(file, std::max(total.first_offset, more.first_offset));
    }
    total.objects += more.objects;
    total.first_offset = std::min(total.first_offset, more.first_offset);
    total.elements += more.elements;
    total.arrays_by_remainder.resize(std::max(total.arrays_by_remainder.size(), more.arrays_by_remainder.size()));
    for (size_t i = 0; i < more.arrays_by_remainder.size(); ++i)
        total.arrays_by_remainder[i] += more.arrays_by_remainder[i];
    total.evidence.gap.merge(more.evidence.gap);
    total.evidence.gap_wide_references.merge(more.evidence.gap_wide_references);
}

Census count_stretch(const DumpFile& file, const Stretch& stretch, uint32_t id_bytes, uint64_t chunk_class) {
    Counter counter(file, stretch, id_bytes, chunk_class);
    try {
        (id_bytes == 8 ? walk_records<8, Counter> : walk_records<4, Counter>)(file, stretch, counter);
    } catch (const EndOfDump&) {
        if (stretch.end <= file.size) throw_corrupt(file, file.size, "a record runs past the end of its segment");
        return counter.finish(true);
    }
    return counter.finish(false);
}

}  // namespace

Census take_census(const DumpFile& file, const Outline& outline, const Progress& progress) {
    Census total;
    std::vector<Census> in_order(outline.stretches.size());
    std::mutex total_lock;
    uint64_t chunk_class = UINT64_MAX;
    for (const auto& [address, name] : outline.class_name_ids) {
        if (outline.text(name).ends_with("StackChunk") && outline.class_name(address) == stack_chunk_class)
            chunk_class = address;
    }
    parallel_for(outline.stretches.size(), [&](size_t i) {
        Census census = count_stretch(file, outline.stretches[i], outline.id_bytes, chunk_class);
        const std::lock_guard lock(total_lock);
        for (const auto& [address, tally] : census.by_class) merge(total.by_class[address], tally, file);
        for (size_t type = 0; type < type_names.size(); ++type)
            merge(total.primitive_arrays[type], census.primitive_arrays[type], file);
        total.shortened_arrays += census.shortened_arrays;
        total.lacks_references |= census.lacks_references;
        total.stack_chunks += census.stack_chunks;
        total.address_bits |= census.address_bits;
        in_order[i] = {
            .classes = std::move(census.classes), .roots = std::move(census.roots), .parts = std::move(census.parts)};
        progress("counting objects", static_cast<double>(outline.stretches[i].begin) / static_cast<double>(file.size));
    });
    for (Census& census : in_order) {
        std::ranges::move(census.classes, std::back_inserter(total.classes));
        std::ranges::move(census.roots, std::back_inserter(total.roots));
        std::ranges::move(census.parts, std::back_inserter(total.parts));
    }
    return total;
}

}  // namespace perfgap::heap::hprof
