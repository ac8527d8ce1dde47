#include "heap/formats/hprof/hotspot_layout.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace perfgap::heap {
namespace {

constexpr uint32_t contended_padding = 128;

bool declares(const Class& type, std::string_view field) {
    return std::ranges::count(type.fields, field, &Field::name) > 0;
}

// Fields that the VM adds to some classes. In `types`, W is a machine word and the other letters are descriptors.
struct Injection {
    std::string_view name, types;
    std::string_view if_declares, unless_declares;  // fields that tell JDK versions apart
};

constexpr auto injections = std::to_array<Injection>({
    {"java.lang.Class", "WWIIL", "classRedefinedCount"},
    {"java.lang.Class", "L", "classLoader", "protectionDomain"},
    {"java.lang.Class", "L", "classLoader", "signers"},
    {"java.lang.Class", "L", "signers"},
    {"java.lang.ClassLoader", "W", "parallelLockMap"},
    {"java.lang.InternalError", "Z"},
    {"java.lang.Module", "W"},
    {"java.lang.StackFrameInfo", "S"},
    {"java.lang.String", "B", "hashIsZero"},
    {"java.lang.Thread", "WIZS", "holder"},
    {"java.lang.VirtualThread", "W", "onWaitingList"},
    {"java.lang.invoke.CallSite", "WJ", "target", "context"},
    {"java.lang.invoke.MemberName", "W"},
    {"java.lang.invoke.MemberName", "WL", "", "method"},
    {"java.lang.invoke.MethodHandleNatives$CallSiteContext", "WJ"},
    {"java.lang.invoke.ResolvedMethodName", "W"},
    {"java.lang.invoke.ResolvedMethodName", "L", "", "vmholder"},
    {"jdk.internal.vm.StackChunk", "LBWIB"},
});

// The JDK's uses of @Contended: on the whole class, on a group of fields, or both.
struct Contention {
    std::string_view name;
    bool whole_class = false;
    std::string_view group;  // field names with blanks between
    std::string_view if_declares;
};

constexpr auto contentions = std::to_array<Contention>({
    {"java.lang.Thread", false, "threadLocalRandomSeed threadLocalRandomProbe threadLocalRandomSecondarySeed",
     "threadStatus"},
    {"java.util.concurrent.ConcurrentHashMap$CounterCell", true},
    {"java.util.concurrent.atomic.Striped64$Cell", true},
    {"java.util.concurrent.Exchanger$Node", true},
    {"java.util.concurrent.Exchanger$Slot", true},
    {"java.util.concurrent.SubmissionPublisher$BufferedSubscription", true, "demand waiting"},
    {"java.util.concurrent.ForkJoinPool", false, "ctl parallelism", "parallelism"},
    {"java.util.concurrent.ForkJoinPool", false, "ctl", "mode"},
    {"java.util.concurrent.ForkJoinPool", true, "", "indexSeed"},
    {"java.util.concurrent.ForkJoinPool$WorkQueue", true, "", "pool"},
    {"java.util.concurrent.ForkJoinPool$WorkQueue", false, "top source phase stackPred nsteals parking", "parking"},
    {"java.util.concurrent.ForkJoinPool$WorkQueue", false, "top access phase source nsteals", "access"},
    {"java.util.concurrent.ForkJoinPool$WorkQueue", false, "top source nsteals", "nsteals"},
});

// Where a class's fields end, and the gaps that alignment left before that.
struct Shape {
    uint32_t end = 0;
    std::vector<std::pair<uint32_t, uint32_t>> gaps;  // offset and length
    uint32_t hidden_bytes = 0;
    bool contended = false;  // itself or by inheritance
};

// Takes the smallest gap that fits, or else goes to the end.
void place(Shape& shape, uint32_t width) {
    auto best = shape.gaps.end();
    for (auto gap = shape.gaps.begin(); gap != shape.gaps.end(); ++gap) {
        const bool fits = round_up(gap->first, width) + width <= gap->first + gap->second;
        if (fits && (best == shape.gaps.end() || gap->second <= best->second)) best = gap;
    }
    const bool appends = best == shape.gaps.end();
    const uint32_t start = appends ? shape.end : best->first;
    const auto offset = static_cast<uint32_t>(round_up(start, width));
    if (appends) {
        shape.end = offset + width;
    } else {
        *best = {offset + width, best->first + best->second - offset - width};
        if (best->second == 0) shape.gaps.erase(best);
    }
    if (offset > start) shape.gaps.emplace_back(start, offset - start);
}

// Primitives go from the widest to the narrowest, and references last.
void place_all(Shape& shape, std::vector<Type> types, const HotSpotLayout& layout, bool into_gaps) {
    std::ranges::sort(types, std::greater{}, [](Type type) { return width_of(type, 0); });
    for (const Type type : types) {
        // Before JDK 15 the only gap ever filled is the one in front of the first long.
        if (!into_gaps || (!layout.fills_inherited_gaps && type == Type::reference && !shape.gaps.empty() &&
                           shape.gaps[0].second < 4)) {
            shape.gaps.clear();
        }
        place(shape, width_of(type, layout.reference_bytes));
    }
}

std::vector<Type> injected_types(const Class& type, const HotSpotLayout& layout) {
    std::vector<Type> types;
    for (const Injection& injection : injections) {
        if (injection.name != type.name || declares(type, injection.unless_declares)) continue;
        if (!injection.if_declares.empty() && !declares(type, injection.if_declares)) continue;
        for (const char letter : injection.types) {
            const char descriptor = letter != 'W' ? letter : (layout.word_bytes == 8 ? 'J' : 'I');
            types.push_back(static_cast<Type>(std::string_view("LZCFDBSIJ").find(descriptor)));
        }
    }
    return types;
}

Contention contention_of(const Class& type) {
    const auto* found = std::ranges::find_if(contentions, [&](const Contention& contention) {
        return contention.name == type.name &&
               (contention.if_declares.empty() || declares(type, contention.if_declares));
    });
    return found == contentions.end() ? Contention{} : *found;
}

// `shape` is the superclass's, without the padding that ends a contended class.
Shape extend(Shape shape, const Class& type, const HotSpotLayout& layout) {
    const bool is_jdk = type.loader == 0 && type.name.starts_with('j');
    const Contention contention = is_jdk ? contention_of(type) : Contention{};
    std::vector<Type> plain = is_jdk ? injected_types(type, layout) : std::vector<Type>{}, grouped;
    for (const Type injected : plain) shape.hidden_bytes += width_of(injected, layout.reference_bytes);
    const std::vector<std::string_view> group = split(contention.group, ' ');
    for (const Field& field : type.fields)
        (std::ranges::count(group, field.name) > 0 ? grouped : plain).push_back(field.type);

    const auto pad = [&] {
        shape.end += contended_padding;
        shape.gaps.clear();
    };
    const bool inherits_contention = shape.contended;
    if (!layout.fills_inherited_gaps) {
        shape.end = round_up(shape.end, layout.reference_bytes);
        shape.gaps.clear();
    }
    if (contention.whole_class) pad();
    place_all(shape, plain, layout, !layout.fills_inherited_gaps || (!inherits_contention && !contention.whole_class));
    if (!grouped.empty()) {
        pad();
        place_all(shape, grouped, layout, false);
    }
    const bool is_contended = contention.whole_class || !grouped.empty();
    shape.contended = inherits_contention || is_contended;
    if (is_contended) pad();
    return shape;
}

}  // namespace

uint32_t HotSpotLayout::array_header(Type element) const {
    return round_up(header_bytes + 4, std::max(width_of(element, reference_bytes), tight_arrays ? 4 : word_bytes));
}

std::vector<InstanceSize> instance_sizes(const std::vector<Class>& classes, std::span<const ClassId> order,
                                         const HotSpotLayout& layout) {
    std::vector<Shape> for_subclasses(classes.size());
    std::vector<InstanceSize> sizes(classes.size());
    for (const ClassId id : order) {
        const Class& type = classes[id];
        const Shape inherited = type.super == none ? Shape{layout.header_bytes} : for_subclasses[type.super];
        Shape shape = extend(inherited, type, layout);
        sizes[id] = {static_cast<uint32_t>(round_up(shape.end, layout.alignment)), shape.hidden_bytes};
        // From JDK 15, every class below a contended one starts with padding after the last inherited field.
        if (layout.fills_inherited_gaps && inherited.contended && !type.fields.empty()) shape.end += contended_padding;
        for_subclasses[id] = std::move(shape);
    }
    return sizes;
}

uint64_t class_object_bytes(const Class& of, uint32_t own_bytes, const ObjectLayout& layout) {
    uint64_t references = 0, primitives = 0, widest = 1;
    for (const Field& field : of.statics) {
        if (field.name.starts_with('<')) continue;
        (field.type == Type::reference ? references : primitives) += width_of(field.type, layout.reference_bytes);
        widest = std::max<uint64_t>(widest, width_of(field.type, 1));
    }
    return round_up(round_up(own_bytes + references, widest) + primitives, layout.alignment);
}

}  // namespace perfgap::heap
