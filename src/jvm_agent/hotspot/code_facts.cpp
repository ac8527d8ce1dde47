#include "jvm_agent/hotspot/code_facts.h"

#include "sampler/system.h"

namespace perfgap::jvm {

using sampler::load;

CodeFacts::CodeFacts(const VmStructs& structs, const CodeCache& cache)
    : cache_(cache), has_one_heap_(structs.field("CodeCache", "_heap")) {
    RequiredFields layout(structs);
    at_ = {
        .heaps = layout.address_of("CodeCache", has_one_heap_ ? "_heap" : "_heaps"),
        .heap_array = layout("GrowableArray<int>", "_data"),
        .segment_shift = layout("CodeHeap", "_log2_segment_size"),
        .block_length = layout("HeapBlock::Header", "_length"),
        .block_header_size = layout.size_of("HeapBlock"),
        .compile_id = layout("nmethod", "_compile_id"),
        .entry_bci = layout("nmethod", "_entry_bci"),
        .state = layout("nmethod", "_state"),
        .reserved_low = layout("CodeHeap", "_memory") + layout("VirtualSpace", "_low_boundary"),
        .reserved_high = layout("CodeHeap", "_memory") + layout("VirtualSpace", "_high_boundary"),
    };
    usable_ = layout.complete();
}

// A block's length is in segments, whose size all heaps share.
uint64_t CodeFacts::block_bytes(uintptr_t block) const {
    const auto heaps = load<uintptr_t>(at_.heaps);
    const uintptr_t heap = has_one_heap_ ? heaps : load<uintptr_t>(load<uintptr_t>(heaps + at_.heap_array));
    return uint64_t{load<uint32_t>(block + at_.block_length)} << load<int32_t>(heap + at_.segment_shift);
}

// Of several heaps, the interpreter's is for no methods.
std::vector<sampler::AddressRange> CodeFacts::heaps_of_methods() const {
    std::vector<sampler::AddressRange> places;
    for (const uintptr_t heap : cache_.heaps()) {
        const sampler::AddressRange place{load<uintptr_t>(heap + at_.reserved_low),
                                          load<uintptr_t>(heap + at_.reserved_high)};
        if (cache_.heaps().size() == 1 || !cache_.has_interpreter_within(place.low, place.high))
            places.push_back(place);
    }
    return places;
}

sampler::AddressRange CodeFacts::block_at(uintptr_t address) const {
    const uintptr_t block = cache_.block_at(address);
    return {block, block != 0 ? block + block_bytes(block) : 0};
}

// A stub's block may be too short to have a state, and the last before memory that cannot be read.
uintptr_t CodeFacts::installed_method_in(uintptr_t block) const {
    const uintptr_t header = cache_.header_in(block);
    return header != 0 && cache_.contains(header + at_.state) && load<int8_t>(header + at_.state) >= 0 ? header : 0;
}

bool CodeFacts::is_in_cache(uintptr_t header, uint32_t compile_id) const {
    return cache_.header_in(header - at_.block_header_size) != 0 &&
           load<uint32_t>(header + at_.compile_id) == compile_id;
}

uintptr_t CodeFacts::describe(recording::Code& code) const {
    // A stub's range may begin with its constants, where no instruction is found.
    const Blob blob = cache_.find(code.address + code.size - 1);
    code.tier = blob.tier;
    if (!usable_ || blob.header == 0) return 0;
    const uintptr_t block = blob.header - at_.block_header_size;
    const uint64_t bytes = block_bytes(block);
    if (block > code.address || block + bytes < code.address + code.size || bytes > UINT32_MAX) return 0;
    code.block_address = block;
    code.block_size = static_cast<uint32_t>(bytes);
    if (blob.kind == Blob::Kind::method) {
        constexpr int32_t entered_by_call = -1;
        code.compile_id = load<uint32_t>(blob.header + at_.compile_id);
        code.osr = load<int32_t>(blob.header + at_.entry_bci) != entered_by_call;
    }
    return blob.header;
}

// "Not entrant" is 1 in JDK 8 and 25 and 2 between them, but in all of them the states above 0 take no calls.
CodeFacts::State CodeFacts::state_of(uintptr_t header, uint32_t compile_id) const {
    const bool takes_calls = load<int8_t>(header + at_.state) <= 0;
    if (load<uint32_t>(header + at_.compile_id) != compile_id) return State::gone;
    return takes_calls ? State::in_use : State::retired;
}

}  // namespace perfgap::jvm
