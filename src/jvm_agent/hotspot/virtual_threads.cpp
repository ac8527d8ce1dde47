#include "jvm_agent/hotspot/virtual_threads.h"

#include <algorithm>
#include <bit>

#include "sampler/host/signals.h"
#include "sampler/system.h"

namespace perfgap::jvm {
namespace {

using sampler::load;

constexpr int most_flag_bits = 8;

// 0 if there is no such field.
uintptr_t field_id(JNIEnv& jni, const char* owner, const char* name, const char* type) {
    jclass found = jni.FindClass(owner);
    jfieldID field = found != nullptr ? jni.GetFieldID(found, name, type) : nullptr;
    jni.ExceptionClear();
    jni.DeleteLocalRef(found);
    return reinterpret_cast<uintptr_t>(field);
}

}  // namespace

VirtualThreads::VirtualThreads(const VmStructs& structs) : structs_(structs) {
    RequiredFields layout(structs);
    at_ = {.mounted = layout("JavaThread", "_vthread"),
           .carrier = layout("JavaThread", "_threadObj"),
           .class_of_mirror = layout.address_of("java_lang_Class", "_klass_offset"),
           .instance_size = layout("Klass", "_layout_helper")};
    exist_ = layout.complete();
}

void VirtualThreads::learn(JNIEnv* attached) {
    tried_ = true;
    const Flags flags = read_flags(structs_);
    narrow_ = is_on(flags, "UseCompressedOops");
    coloured_ = is_on(flags, "UseZGC") && std::ranges::count(flags, Flags::value_type("ZGenerational", "false")) == 0;
    if (attached == nullptr || !sampler::faults_are_guarded()) return;
    JNIEnv& jni = *attached;
    RequiredFields layout(structs_);
    const bool nested = structs_.field("CompressedOops", "_narrow_oop._base").has_value();
    const uintptr_t base = layout.address_of("CompressedOops", nested ? "_narrow_oop._base" : "_base");
    const uintptr_t shift = layout.address_of("CompressedOops", nested ? "_narrow_oop._shift" : "_shift");

    constexpr const char *chunk = "jdk/internal/vm/StackChunk", *chunk_type = "Ljdk/internal/vm/StackChunk;";
    // The id of an instance field is its offset above some flags. Of these three ints, two lie side by side.
    const uintptr_t size = field_id(jni, chunk, "size", "I"), sp = field_id(jni, chunk, "sp", "I"),
                    bottom = field_id(jni, chunk, "bottom", "I");
    const int flag_bits = std::countr_zero((size ^ sp) | (sp ^ bottom)) - std::countr_zero(sizeof(jint));
    if (size == 0 || flag_bits < 0 || flag_bits > most_flag_bits) return;
    at_.continuation = field_id(jni, "java/lang/VirtualThread", "cont", "Ljdk/internal/vm/Continuation;") >> flag_bits;
    at_.tail = field_id(jni, "jdk/internal/vm/Continuation", "tail", chunk_type) >> flag_bits;
    at_.parent = field_id(jni, chunk, "parent", chunk_type) >> flag_bits;
    at_.sp = sp >> flag_bits;
    at_.bottom = bottom >> flag_bits;
    if (!layout.complete() || std::min({at_.continuation, at_.tail, at_.parent, at_.sp, at_.bottom}) == 0) return;
    narrow_base_ = load<uintptr_t>(base);
    narrow_shift_ = load<int32_t>(shift);

    // The frames follow the fields. A local reference points at the object's address, which a collection may change.
    jclass chunk_class = jni.FindClass(chunk);
    const auto handle = reinterpret_cast<uintptr_t>(chunk_class);
    const auto mirror = [&] { return *reinterpret_cast<const volatile uintptr_t*>(handle); };
    const uintptr_t before = mirror();
    const bool was_read = sampler::run_guarded([&] {
        at_.frames =
            load<int32_t>(load<uintptr_t>(before + load<int32_t>(at_.class_of_mirror)) + at_.instance_size) & ~7;
    });
    tried_ = was_read && mirror() == before;
    known_ = tried_;
    jni.DeleteLocalRef(chunk_class);
}

uintptr_t VirtualThreads::mounted_on(uintptr_t thread) const {
    if (!exist_) return 0;
    const auto resolve = [&](uintptr_t field) {
        const auto handle = load<uintptr_t>(thread + field);  // none yet while a thread attaches
        return handle != 0 ? follow_wide(handle) : 0;
    };
    const uintptr_t mounted = resolve(at_.mounted);
    if (mounted == 0 || mounted == resolve(at_.carrier)) return 0;
    if (!needed_) needed_ = true;
    return mounted;
}

uintptr_t VirtualThreads::first_chunk(uintptr_t thread) const {
    const bool known = known_;
    const uintptr_t mounted = mounted_on(thread);
    return known && mounted != 0 ? follow(follow(mounted + at_.continuation) + at_.tail) : 0;
}

VirtualThreads::Chunk VirtualThreads::read(uintptr_t chunk) const {
    const auto word = [&](uintptr_t field) { return chunk + at_.frames + load<int32_t>(chunk + field) * sizeof chunk; };
    return {std::min(word(at_.sp), word(at_.bottom)), word(at_.bottom), follow(chunk + at_.parent)};
}

uintptr_t VirtualThreads::follow(uintptr_t field) const {
    if (!narrow_) return follow_wide(field);
    const uintptr_t narrow = load<uint32_t>(field);
    return narrow == 0 ? 0 : narrow_base_ + (narrow << narrow_shift_);
}

// Generational ZGC keeps a colour in the low 16 bits. On x86-64 the address starts after the lowest of bits 12 to 15
// that is set.
uintptr_t VirtualThreads::follow_wide(uintptr_t field) const {
    const auto pointer = load<uintptr_t>(field);
    if (!coloured_) return pointer;
#ifdef __x86_64__
    return pointer >> (13 + std::countr_zero((pointer >> 12) | 8));
#else
    return pointer >> 16;
#endif
}

}  // namespace perfgap::jvm
