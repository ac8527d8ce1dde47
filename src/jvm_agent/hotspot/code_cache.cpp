#include "jvm_agent/hotspot/code_cache.h"

#include <algorithm>

#include "sampler/system.h"

namespace perfgap::jvm {

using sampler::load;

namespace {

const CodeCache* the_code_cache = nullptr;

}  // namespace

CodeCache::CodeCache(const VmStructs& structs)
    : has_one_heap_(structs.field("CodeCache", "_heap")), code_is_offset_(structs.field("CodeBlob", "_code_offset")) {
    the_code_cache = this;
    RequiredFields layout(structs);
    at_ = {
        .heaps = layout.address_of("CodeCache", has_one_heap_ ? "_heap" : "_heaps"),
        .heap_count = layout(layout.either("GrowableArrayBase", "GenericGrowableArray", "_len"), "_len"),
        .heap_array = layout("GrowableArray<int>", "_data"),
        .memory = layout("CodeHeap", "_memory"),
        .segment_map = layout("CodeHeap", "_segmap"),
        .low = layout("VirtualSpace", "_low"),
        .high = layout("VirtualSpace", "_high"),
        .segment_shift = layout("CodeHeap", "_log2_segment_size"),
        .block_used = layout("HeapBlock::Header", "_used"),
        .block_size = layout.size_of("HeapBlock"),
        .header_size = layout("CodeBlob", "_header_size"),
        .method_header_size = layout.size_of("nmethod"),
        .frame_words = layout("CodeBlob", "_frame_size"),
        .code = layout("CodeBlob", code_is_offset_ ? "_code_offset" : "_code_begin"),
        .tier = layout("nmethod", "_comp_level"),
        .method = layout(layout.either("nmethod", "CompiledMethod", "_method"), "_method"),
        .const_method = layout("Method", "_constMethod"),
        .constants = layout("ConstMethod", "_constants"),
        .holder = layout("ConstantPool", "_pool_holder"),
        .method_number = layout("ConstMethod", "_method_idnum"),
        .method_ids = layout("InstanceKlass", "_methods_jmethod_ids"),
    };
    usable_ = layout.complete();
}

void CodeCache::on_interpreter_generated(uintptr_t start, size_t size) {
    if (!usable_ || heap_count_ > 0) return;
    interpreter_start_ = start;
    interpreter_size_ = size;
    const auto heaps = load<uintptr_t>(at_.heaps);
    const size_t count = has_one_heap_ ? 1 : std::min<size_t>(load<int32_t>(heaps + at_.heap_count), heaps_.size());
    for (size_t i = 0; i < count; ++i) {
        heaps_[i] = has_one_heap_ ? heaps : load<uintptr_t>(load<uintptr_t>(heaps + at_.heap_array) + 8 * i);
    }
    heap_count_ = count;
}

uintptr_t CodeCache::heap_of(uintptr_t pc) const {
    for (size_t i = 0; i < heap_count_; ++i) {
        const uintptr_t memory = heaps_[i] + at_.memory;
        if (pc >= load<uintptr_t>(memory + at_.low) && pc < load<uintptr_t>(memory + at_.high)) return heaps_[i];
    }
    return 0;
}

// A heap has a byte for each segment: 0 where a block starts, 0xff if it is free, or else how far to hop back.
uintptr_t CodeCache::block_at(uintptr_t pc) const {
    const uintptr_t heap = heap_of(pc);
    if (heap == 0) return 0;
    const auto low = load<uintptr_t>(heap + at_.memory + at_.low);
    const auto map = load<uintptr_t>(heap + at_.segment_map + at_.low);
    const auto shift = load<int32_t>(heap + at_.segment_shift);
    uintptr_t segment = (pc - low) >> shift;
    if (map + segment >= load<uintptr_t>(heap + at_.segment_map + at_.high)) return 0;
    while (const auto hop = load<uint8_t>(map + segment)) {
        if (hop == 0xff || hop > segment) return 0;
        segment -= hop;
    }
    return low + (segment << shift);
}

uintptr_t CodeCache::header_in(uintptr_t block) const {
    return block != 0 && load<uint8_t>(block + at_.block_used) != 0 ? block + at_.block_size : 0;
}

// Some fields have become narrower over the releases, so only their low bytes are read.
Blob CodeCache::find(uintptr_t pc) const {
    if (is_interpreter(pc)) return {.kind = Blob::Kind::interpreter};
    const uintptr_t header = header_in(block_at(pc));
    if (header == 0) return {};
    const uintptr_t code =
        code_is_offset_ ? header + load<int32_t>(header + at_.code) : load<uintptr_t>(header + at_.code);
    if (code <= header || code > pc) return {};
    const bool is_method = load<uint16_t>(header + at_.header_size) == at_.method_header_size;
    return {.kind = is_method ? Blob::Kind::method : Blob::Kind::stub,
            .header = header,
            .code = code,
            .frame_bytes = std::max(load<int32_t>(header + at_.frame_words), 0) * sizeof(uintptr_t),
            .tier = is_method ? load<uint8_t>(header + at_.tier) : uint8_t{0}};
}

size_t CodeCache::walk_native_frames(sampler::Registers& registers, sampler::StackBounds stack,
                                     std::span<sampler::RawFrame> out) const {
    return sampler::walk_native_frames(registers, stack, out.first(std::min(out.size(), sampler::max_native_frames)),
                                       [](uintptr_t pc) { return the_code_cache->contains(pc); });
}

jmethodID CodeCache::method_of(const Blob& blob) const {
    return blob.header != 0 ? id_of(load<uintptr_t>(blob.header + at_.method)) : nullptr;
}

jmethodID CodeCache::id_of(uintptr_t method) const {
    const auto follow = [](uintptr_t object, uintptr_t field) {
        return object != 0 ? load<uintptr_t>(object + field) : 0;
    };
    const uintptr_t const_method = follow(method, at_.const_method);
    // The class's array of ids starts with its length.
    const uintptr_t ids = follow(follow(follow(const_method, at_.constants), at_.holder), at_.method_ids);
    if (ids == 0) return nullptr;
    const size_t number = load<uint16_t>(const_method + at_.method_number);
    return number < load<size_t>(ids) ? reinterpret_cast<jmethodID>(load<uintptr_t>(ids + 8 * (number + 1))) : nullptr;
}

}  // namespace perfgap::jvm
