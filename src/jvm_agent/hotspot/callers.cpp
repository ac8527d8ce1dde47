#include "jvm_agent/hotspot/callers.h"

#include "sampler/system.h"

namespace perfgap::jvm {
namespace {

using sampler::load;

#if defined(__x86_64__)
constexpr bool knows_instructions = true;
#else
constexpr bool knows_instructions = false;
#endif

constexpr uintptr_t word = sizeof(uintptr_t);
constexpr uint8_t push_rbp = 0x55, pop_rbp = 0x5d, ret = 0xc3;

// Reads no further than the first byte that differs, and so never past the instruction.
bool is_at(uintptr_t pc, std::initializer_list<uint8_t> bytes) {
    for (const uint8_t byte : bytes) {
        if (load<uint8_t>(pc++) != byte) return false;
    }
    return true;
}

bool follows_call(uintptr_t pc) { return is_at(pc - 5, {0xe8}) || is_at(pc - 2, {0xff}) || is_at(pc - 3, {0xff}); }

// Whether the method's `sub rsp, N` lies before the instruction.
bool has_made_frame(const Blob& blob, uintptr_t pc) {
    constexpr uintptr_t longest_prologue = 128;
    if (pc - blob.code > longest_prologue) return true;
    for (uintptr_t at = blob.code; at + 3 < pc; ++at) {
        if (is_at(at, {0x48, 0x83, 0xec}) || is_at(at, {0x48, 0x81, 0xec})) return true;
    }
    return false;
}

}  // namespace

// Between `pop rbp` and `ret` comes the poll for a safepoint: `cmp rsp, [r15+N]; ja` from JDK 16, and before that
// `test [address], eax`, which may follow a `mov r10, [r15+N]`.
bool is_returning(uintptr_t pc) {
    if (!knows_instructions) return false;
    return is_at(pc, {pop_rbp}) || is_at(pc, {ret}) || is_at(pc - 1, {pop_rbp, 0x49, 0x3b}) ||
           is_at(pc - 1, {pop_rbp, 0x4d, 0x8b}) || is_at(pc - 1, {pop_rbp, 0x85, 0x05}) ||
           is_at(pc, {0x41, 0x85, 0x02, ret}) || (is_at(pc, {0x0f, 0x87}) && is_at(pc + 6, {ret}));
}

Callers::Callers(const CodeCache& cache, const Blob& blob, sampler::Registers registers, sampler::StackBounds stack)
    : cache_(cache), registers_(registers), stack_(stack) {
    if (!knows_instructions || !stack.holds_word(registers.sp)) return;
    if (blob.kind == Blob::Kind::method) {
        find_for_method(blob);
    } else {
        find_for_stub(blob);
    }
}

void Callers::find_for_method(const Blob& blob) {
    const auto [pc, sp, fp, link] = registers_;
    if (!is_returning(pc) && has_made_frame(blob, pc) && blob.frame_bytes > 0) {
        // C2 moves the stack pointer first, and then saves the frame pointer.
        const bool is_saving_fp = is_at(pc, {0x48, 0x89, 0x6c, 0x24}) || is_at(pc, {0x48, 0x89, 0xac, 0x24});
        consider(sp + blob.frame_bytes - word, !is_saving_fp);
    }
    if (is_at(pc, {pop_rbp}) || is_at(pc - 1, {push_rbp})) consider(sp + word, true);
    consider(sp, false);
}

void Callers::find_for_stub(const Blob& blob) {
    constexpr uintptr_t largest_frame = 2048, most_pushed_words = 16;
    const auto [pc, sp, fp, link] = registers_;
    consider(sp, false);
    if (blob.frame_bytes > 0) consider(sp + blob.frame_bytes - word, true);
    if (is_at(pc - 1, {push_rbp})) consider(sp + word, true);
    if (fp - sp < largest_frame) consider(fp + word, true);
    for (uintptr_t pushed = 1; pushed <= most_pushed_words && count_ == 0; ++pushed)
        consider(sp + pushed * word, false);
}

void Callers::consider(uintptr_t return_slot, bool saved_fp_below) {
    if (count_ == found_.size() || !stack_.holds_word(return_slot)) return;
    const sampler::Registers caller{load<uintptr_t>(return_slot), return_slot + word,
                                    saved_fp_below ? load<uintptr_t>(return_slot - word) : registers_.fp};
    const Blob blob = cache_.find(caller.pc);
    // A stack holds stale return addresses too. A true one belongs to a frame that ends in another.
    uintptr_t next_slot = caller.fp + word;
    if (blob.kind == Blob::Kind::method && follows_call(caller.pc)) {
        next_slot = caller.sp + blob.frame_bytes - word;
    } else if (blob.kind != Blob::Kind::interpreter) {
        return;
    }
    if (next_slot >= caller.sp && stack_.holds_word(next_slot) && cache_.contains(load<uintptr_t>(next_slot))) {
        found_[count_++] = caller;
    }
}

}  // namespace perfgap::jvm
