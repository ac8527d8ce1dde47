#include "jvm_agent/hotspot/memory.h"

#include <dlfcn.h>

#include "sampler/stacks/elf_symbols.h"
#include "sampler/system.h"

namespace perfgap::jvm {

using sampler::load;

HotSpotMemory::HotSpotMemory(jvmtiEnv& jvmti, void* library, const PerfCounters& counters, std::string_view collector,
                             bool late)
    : jvmti_(jvmti), library_(library), counters_(counters) {
    const VmStructs structs(library);
    RequiredFields layout(structs);
    const uintptr_t heap_at = layout.address_of("Universe", "_collectedHeap"),
                    reserved = layout("CollectedHeap", "_reserved");
    const uintptr_t start = layout("MemRegion", "_start"), words = layout("MemRegion", "_word_size");
    if (!layout.complete()) return;
    const auto heap = load<uintptr_t>(heap_at);
    const auto low = load<uintptr_t>(heap + reserved + start);
    if (collector != "ZGC") heap_ = {{low, low + sizeof(uintptr_t) * load<uintptr_t>(heap + reserved + words)}};
    find_spaces(structs, heap, collector);
    collects_in_one_pause_ = !spaces_.empty() && collector != "ZGC" && collector != "Shenandoah";
    find_metaspace();
    std::vector<sampler::AddressRange> known = metaspace();
    known.insert(known.end(), heap_.begin(), heap_.end());
    own_ = sampler::ranges_set_aside(std::move(known), late);
}

// The JVM's counters lag behind, or are not kept, so they serve only for a collector that is not known here.
void HotSpotMemory::find_spaces(const VmStructs& structs, uintptr_t heap, std::string_view collector) {
    RequiredFields layout(structs);
    const auto follow = [&](uintptr_t object, std::string_view owner, std::string_view name) {
        // The generations of the parallel collector were static up to JDK 26.
        const bool is_static = structs.field(owner, name).value_or(VmStructs::Field()).is_static;
        const uintptr_t address = is_static ? layout.address_of(owner, name) : object + layout(owner, name);
        return layout.complete() ? load<uintptr_t>(address) : 0;
    };
    const auto add_generations = [&](uintptr_t young, std::string_view young_type, uintptr_t old_space,
                                     uintptr_t bottom, uintptr_t top) {
        for (const uintptr_t space :
             {follow(young, young_type, "_eden_space"), follow(young, young_type, "_from_space"),
              follow(young, young_type, "_to_space"), old_space})
            spaces_.push_back({space + top, space + bottom});
    };
    if (collector == "G1") {
        spaces_ = {{heap + layout("G1CollectedHeap", "_summary_bytes_used")}};
    } else if (collector == "Serial") {
        const std::string_view type = layout.either("SerialHeap", "GenCollectedHeap", "_young_gen");
        add_generations(follow(heap, type, "_young_gen"), "DefNewGeneration",
                        follow(follow(heap, type, "_old_gen"), "TenuredGeneration", "_the_space"),
                        layout(layout.either("ContiguousSpace", "Space", "_bottom"), "_bottom"),
                        layout("ContiguousSpace", "_top"));
    } else if (collector == "Parallel") {
        add_generations(follow(heap, "ParallelScavengeHeap", "_young_gen"), "PSYoungGen",
                        follow(follow(heap, "ParallelScavengeHeap", "_old_gen"), "PSOldGen", "_object_space"),
                        layout("MutableSpace", "_bottom"), layout("MutableSpace", "_top"));
    } else if (collector == "ZGC" && !structs.field("XCollectedHeap", "_heap")) {
        const uintptr_t allocator = heap + layout("ZCollectedHeap", "_heap") + layout("ZHeap", "_page_allocator");
        if (const auto used = structs.field("ZPageAllocator", "_used")) {
            spaces_ = {{allocator + used->place}};
        } else {
            constexpr uintptr_t stride = 4096;  // of ZGC's values for each NUMA node
            const uintptr_t first =
                follow(allocator + layout("ZPageAllocator", "_partitions"), "ZPerNUMAZPartition", "_addr");
            const uintptr_t used_at = layout("ZPartition", "_used"), nodes_at = layout.address_of("ZNUMA", "_count");
            for (uint32_t node = 0; layout.complete() && node < load<uint32_t>(nodes_at); ++node)
                spaces_.push_back({first + node * stride + used_at});
        }
    } else if (collector == "Shenandoah") {
        const auto used = structs.field("ShenandoahHeap", "_used");
        spaces_ = {
            {used ? heap + used->place
                  : follow(heap, "ShenandoahHeap", "_global_generation") + layout("ShenandoahGeneration", "_used")}};
    }
    if (!layout.complete()) spaces_.clear();
}

int64_t HotSpotMemory::heap_in_use() const {
    if (spaces_.empty()) return counters_.heap_in_use().value_or(INT64_MAX / 2);
    int64_t bytes = 0;
    for (const Space& space : spaces_)
        bytes += load<int64_t>(space.top) - (space.bottom != 0 ? load<int64_t>(space.bottom) : 0);
    return bytes;
}

// From JDK 16, each of two contexts has its name and then its list of reservations. A list has a vtable, the same
// name and its first node, and a node has the next one, its address and its size.
void HotSpotMemory::find_metaspace() {
    const auto jvm = sampler::library_named("/libjvm.so");
    if (!jvm) return;
    const sampler::CarefulReader reader;
    for (const std::span<char> variable :
         sampler::find_variables(*jvm,
                                 {"_ZN9metaspace16MetaspaceContext23_nonclass_space_contextE",
                                  "_ZN9metaspace16MetaspaceContext20_class_space_contextE"},
                                 sizeof(uintptr_t))) {
        if (variable.empty()) continue;
        const auto context = reader.words_at<2>(load<uintptr_t>(reinterpret_cast<uintptr_t>(variable.data())));
        const auto list = context ? reader.words_at<2>((*context)[1]) : std::nullopt;
        if (list && (*list)[1] == (*context)[0]) metaspace_lists_.push_back((*context)[1]);
    }
}

// Nothing describes these structures, and a node may be freed meanwhile.
std::vector<sampler::AddressRange> HotSpotMemory::metaspace() const {
    constexpr size_t most = 4096;
    constexpr uintptr_t granule = 64 << 10, largest = uintptr_t{4} << 30;
    std::vector<sampler::AddressRange> ranges;
    const sampler::CarefulReader reader;
    for (const uintptr_t list : metaspace_lists_) {
        uintptr_t node = reader.words_at<3>(list).value_or(std::array<uintptr_t, 3>{})[2];
        while (node != 0 && ranges.size() < most) {
            const auto [next, base, size] = reader.words_at<3>(node).value_or(std::array<uintptr_t, 3>{});
            if (base == 0 || (base | size) % granule != 0 || size > largest) break;
            ranges.push_back({base, base + size});
            node = next;
        }
    }
    return ranges;
}

// FindClass would load and initialise the class, which a program that has no such buffers never does.
void HotSpotMemory::find_direct_total(JNIEnv& jni) {
    const auto find_loaded =
        reinterpret_cast<jclass (*)(JNIEnv*, jobject, jobject)>(dlsym(library_, "JVM_FindLoadedClass"));
    if (bits_name_ == nullptr) bits_name_ = jni.NewGlobalRef(jni.NewStringUTF("java.nio.Bits"));
    jclass bits = find_loaded != nullptr && bits_name_ != nullptr ? find_loaded(&jni, nullptr, bits_name_) : nullptr;
    jint status = 0;
    if (bits != nullptr) jvmti_.GetClassStatus(bits, &status);
    if ((status & JVMTI_CLASS_STATUS_INITIALIZED) == 0) return;
    jfieldID field = jni.GetStaticFieldID(bits, "RESERVED_MEMORY", "Ljava/util/concurrent/atomic/AtomicLong;");
    jobject total = field != nullptr ? jni.GetStaticObjectField(bits, field) : nullptr;
    value_field_ = total != nullptr ? jni.GetFieldID(jni.GetObjectClass(total), "value", "J") : nullptr;
    if (value_field_ != nullptr) direct_total_ = jni.NewGlobalRef(total);
    if (direct_total_ == nullptr) library_ = nullptr;
}

int64_t HotSpotMemory::direct_buffers(JNIEnv& jni) {
    if (jni.ExceptionCheck()) return 0;
    if (direct_total_ == nullptr && library_ != nullptr && jni.PushLocalFrame(8) == JNI_OK) {
        find_direct_total(jni);
        jni.ExceptionClear();
        jni.PopLocalFrame(nullptr);
    }
    return direct_total_ != nullptr ? jni.GetLongField(direct_total_, value_field_) : 0;
}

sampler::RuntimeMemory HotSpotMemory::describe(JNIEnv* jni) {
    sampler::RuntimeMemory memory{.heap = heap_, .classes = metaspace(), .own = own_};
    if (jni != nullptr) memory.direct_buffers = direct_buffers(*jni);
    memory.heap_in_use = heap_in_use();
    memory.live_heap = live_heap_.exchange(0);
    const volatile int64_t* committed = memory.classes.empty() ? counters_.find("sun.gc.metaspace.capacity") : nullptr;
    if (committed != nullptr) memory.unplaced_classes = *committed;
    return memory;
}

}  // namespace perfgap::jvm
