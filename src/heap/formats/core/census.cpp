#include "heap/formats/core/census.h"

#include <mutex>

#include "base/parallel.h"

namespace perfgap::heap::core {
namespace {

AddressBits no_addresses_in(const std::vector<Stretch>& stretches) {
    constexpr uint64_t largest_heap = uint64_t{2} << 40;
    if (stretches.empty()) throw Unreadable("its heap has no regions");
    if (stretches.back().end - stretches.front().begin > largest_heap)
        throw Unreadable("its heap spans more than 2 TiB");
    return {stretches.front().begin, stretches.back().end};
}

class CensusTaker {
public:
    CensusTaker(const Heap& heap, size_t classes, const Progress& progress)
        : heap_(heap), memory_(heap.vm().memory), progress_(progress), census_{no_addresses_in(heap.stretches())} {
        census_.by_class.resize(classes);
        for (const Stretch& stretch : heap.stretches()) all_bytes_ += stretch.end - stretch.begin;
    }

    Census take() {
        const std::vector<Stretch>& stretches = heap_.stretches();
        std::atomic<size_t> next = 0;
        std::vector<std::vector<Census::Part>> parts(stretches.size());
        parallel_for(usable_cpus(), [&](size_t) {
            std::vector<ObjectTotal> amounts(census_.by_class.size());
            for (size_t i = next++; i < stretches.size(); i = next++) parts[i] = survey(stretches[i], amounts);
            const std::lock_guard lock(lock_);
            for (ClassId id = 0; id < amounts.size(); ++id) census_.by_class[id] += amounts[id];
        });
        for (const auto& more : parts) census_.parts.insert(census_.parts.end(), more.begin(), more.end());
        if (census_.parts.empty()) throw Unreadable("its heap has no objects");
        return std::move(census_);
    }

private:
    std::vector<Census::Part> survey(const Stretch& stretch, std::vector<ObjectTotal>& amounts) {
        constexpr uint64_t part_bytes = 8 << 20;
        std::vector<Census::Part> parts;
        Census::Part part{&stretch, stretch.begin};
        const auto finish_part = [&] {
            if (part.objects == 0) return;
            parts.push_back(part);
            memory_.release(part.begin, part.end);
            progress_("counting objects", (bytes_done_ += part.end - part.begin) / all_bytes_);
        };
        AddressBits::Adder starts(census_.starts);
        const uint64_t undecoded = heap_.walk(stretch, stretch.begin, stretch.end, [&](const HeapObject& object) {
            if (object.address - part.begin >= part_bytes) [[unlikely]] {
                finish_part();
                part = {&stretch, object.address};
            }
            ++part.objects;
            part.end = object.address + object.extent;
            starts.add(object.address);
            amounts[object.recipe->id] += {1, object.bytes};
            if (object.recipe->is_continuation || object.elements != HeapObject::Elements::adjacent) [[unlikely]]
                note_rare_object(object);
        });
        finish_part();
        std::atomic_ref(census_.undecoded_bytes) += undecoded;
        return parts;
    }

    void note_rare_object(const HeapObject& object) {
        const std::lock_guard lock(lock_);
        if (object.recipe->is_continuation) census_.continuations.push_back(object.address);
        if (object.elements == HeapObject::Elements::adjacent) return;
        DetachedArray& array = census_.detached_arrays[object.address] = {object.length};
        for (const std::string_view piece : heap_.pieces_of(object)) {
            array.pieces.push_back(memory_.offset_of(piece));
            detached_bytes_ += piece.size();
            if (detached_bytes_ > memory_.file().size) throw Unreadable("its arrays overlap");
        }
        if (!array.pieces.empty()) return;
        ++census_.arrays_without_elements;
        census_.lacks_references = census_.lacks_references || object.recipe->has_reference_elements;
    }

    const Heap& heap_;
    const Memory& memory_;
    const Progress& progress_;
    double all_bytes_ = 0;
    std::atomic<uint64_t> bytes_done_ = 0;

    std::mutex lock_;  // for the rest
    Census census_;
    uint64_t detached_bytes_ = 0;
};

}  // namespace

Census take_census(const Heap& heap, size_t classes, const Progress& progress) {
    return CensusTaker(heap, classes, progress).take();
}

}  // namespace perfgap::heap::core
