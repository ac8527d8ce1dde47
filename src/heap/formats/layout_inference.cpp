#include "heap/formats/layout_inference.h"

#include <algorithm>
#include <bit>

namespace perfgap::heap {
namespace {

// The most usual come first, and win ties.
std::vector<HotSpotLayout> candidate_layouts(uint32_t id_bytes, uint32_t alignment) {
    std::vector<HotSpotLayout> layouts;
    const auto add = [&](uint32_t header, uint32_t reference) {
        for (const auto& [fills_gaps, tight_arrays] : {std::pair(true, false), {true, true}, {false, false}}) {
            layouts.push_back({{header, reference, alignment}, fills_gaps, tight_arrays, id_bytes});
        }
    };
    add(id_bytes == 4 ? 8 : 12, 4);
    if (id_bytes == 4) return layouts;
    for (const auto& [header, reference] : {std::pair(12, 8), {16, 8}, {8, 4}, {8, 8}, {16, 4}}) add(header, reference);
    return layouts;
}

struct Fit {
    int64_t exact = 0, overlapping = 0, classes = 0;

    // A size above the gap is impossible, while one below it only needs a dead neighbour.
    int64_t score() const { return exact - 4 * overlapping; }
};

Fit fit_of(const HotSpotLayout& layout, const std::vector<InstanceSize>& sizes, const std::vector<Class>& classes,
           std::span<const SizeEvidence> evidence) {
    Fit fit;
    for (ClassId id = 0; id < classes.size(); ++id) {
        const Class& type = classes[id];
        const bool is_array = type.kind == ClassKind::array;
        const bool is_wide = is_array && type.element == Type::reference && layout.reference_bytes == 8;
        const LeastGap& gap = is_wide ? evidence[id].gap_wide_references : evidence[id].gap;
        if (gap.of == 0) continue;
        const int64_t size = is_array ? layout.array_header(type.element) : sizes[id].bytes;
        ++fit.classes;
        fit.exact += gap.bytes == size ? 1 : 0;
        fit.overlapping += gap.bytes < size ? 1 : 0;
    }
    return fit;
}

// Class objects are not among the dump's instances, but their addresses are known.
LeastGap class_object_gap(const std::vector<Class>& classes) {
    std::vector<const Class*> by_address;
    for (const Class& type : classes) {
        if (type.address != 0) by_address.push_back(&type);
    }
    std::ranges::sort(by_address, {}, &Class::address);
    LeastGap gap;
    for (size_t i = 1; i < by_address.size(); ++i) {
        const bool has_statics = std::ranges::any_of(by_address[i - 1]->statics,
                                                     [](const Field& field) { return !field.name.starts_with('<'); });
        const uint64_t distance = by_address[i]->address - by_address[i - 1]->address;
        if (!has_statics && distance < 1024) gap.add(static_cast<int64_t>(distance));
    }
    return gap;
}

// The model misses what it has not been told: a field that a new JVM injects, or @Contended in an application.
// In a tightly packed heap, a distance that most instances of a class show is better than the model.
bool gap_overrules(const LeastGap& gap, const Class& type, const ObjectLayout& layout) {
    if (gap.of == 0 || gap.bytes < layout.header_bytes) return false;
    if (gap.bytes < type.instance_bytes) return true;
    const int64_t excess = gap.bytes - type.instance_bytes;
    const bool could_be_injected = type.hidden_bytes > 0 && excess <= 16;
    const bool could_be_contended = excess >= 256 && excess <= 2048 && gap.times >= 16 && gap.times * 10 >= gap.of * 9;
    return (could_be_injected && gap.times >= 3 && gap.times * 2 > gap.of) || could_be_contended;
}

}  // namespace

ObjectLayout infer_sizes(std::vector<Class>& classes, std::span<const ClassId> order,
                         std::span<const SizeEvidence> evidence, uint32_t id_bytes, uint64_t address_bits) {
    // The old HPROF agent numbers objects instead of giving their addresses.
    const bool has_addresses = address_bits % 8 == 0;
    const uint32_t alignment =
        has_addresses && address_bits != 0 ? 1U << std::min(std::countr_zero(address_bits), 8) : 8;
    std::vector<HotSpotLayout> candidates = candidate_layouts(id_bytes, alignment);
    if (!has_addresses) candidates = {candidates[2]};

    HotSpotLayout best;
    Fit best_fit;
    std::vector<InstanceSize> best_sizes;
    for (const HotSpotLayout& layout : candidates) {
        std::vector<InstanceSize> sizes = instance_sizes(classes, order, layout);
        const Fit fit = fit_of(layout, sizes, classes, evidence);
        if (!best_sizes.empty() && fit.score() <= best_fit.score()) continue;
        best = layout;
        best_fit = fit;
        best_sizes = std::move(sizes);
    }
    best.confirmed = has_addresses && best_fit.score() >= 10 && best_fit.overlapping * 20 <= best_fit.classes;
    if (!best.confirmed && best_fit.score() <= 0) {
        best = candidates[0];
        best.confirmed = false;
        best_sizes = instance_sizes(classes, order, best);
    }
    for (ClassId id = 0; id < classes.size(); ++id) {
        Class& type = classes[id];
        if (type.kind == ClassKind::array) {
            type.instance_bytes = best.array_header(type.element);
            continue;
        }
        type.instance_bytes = best_sizes[id].bytes;
        type.hidden_bytes = best_sizes[id].hidden_bytes;
        LeastGap gap = evidence[id].gap;
        if (type.kind == ClassKind::class_object) {
            gap = class_object_gap(classes);
            if (gap.bytes > type.instance_bytes) continue;
        }
        if (best.confirmed && gap_overrules(gap, type, best)) type.instance_bytes = gap.bytes;
    }
    return best;
}

}  // namespace perfgap::heap
