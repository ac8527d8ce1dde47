#include "jvm_agent/hotspot/threads.h"

#include <climits>
#include <span>

#include "jvm_agent/jvmti_buffer.h"
#include "sampler/host/signals.h"
#include "sampler/system.h"

namespace perfgap::jvm {
namespace {

uintptr_t load_changing(uintptr_t address) {
    return __atomic_load_n(reinterpret_cast<uintptr_t*>(address), __ATOMIC_ACQUIRE);
}

}  // namespace

HotSpotThreads::HotSpotThreads(const VmStructs& structs) : termination_(structs.field("JavaThread", "_terminated")) {
    RequiredFields layout(structs);
    retired_bytes_at_ = layout("Thread", "_allocated_bytes");
    buffer_start_at_ = layout("Thread", "_tlab") + layout("ThreadLocalAllocBuffer", "_start");
    buffer_top_at_ = layout("Thread", "_tlab") + layout("ThreadLocalAllocBuffer", "_top");
    can_count_ = layout.complete();
    RequiredFields stacks(structs);
    const std::string_view owner = stacks.either("JavaThread", "Thread", "_stack_base");
    stack_base_at_ = stacks(owner, "_stack_base");
    stack_size_at_ = stacks(owner, "_stack_size");
    knows_stacks_ = stacks.complete();
    RequiredFields tids(structs);
    system_thread_at_ = tids(tids.either("JavaThread", "Thread", "_osthread"), "_osthread");
    tid_at_ = tids("OSThread", "_thread_id");
    knows_tids_ = tids.complete();
}

sampler::StackBounds HotSpotThreads::stack_of(uintptr_t thread) const {
    if (thread == 0 || !knows_stacks_) return {};
    const uintptr_t base = load_changing(thread + stack_base_at_);
    return base == 0 ? sampler::StackBounds()
                     : sampler::StackBounds{base - load_changing(thread + stack_size_at_), base};
}

void HotSpotThreads::initialise(jvmtiEnv& jvmti, JNIEnv& jni, jthread current) {
    jclass thread_class = jni.FindClass("java/lang/Thread");
    address_field_ = thread_class != nullptr ? jni.GetFieldID(thread_class, "eetop", "J") : nullptr;
    if (address_field_ == nullptr || !can_count_) {
        jni.ExceptionClear();
        return;
    }
    // HotSpot also keeps the pointer under a key of the threads library, for its own signal handlers.
    const auto own = static_cast<uintptr_t>(jni.GetLongField(current, address_field_));
    int key = 0;
    while (key < PTHREAD_KEYS_MAX && reinterpret_cast<uintptr_t>(pthread_getspecific(key)) != own) ++key;
    if (own == 0 || key == PTHREAD_KEYS_MAX) return;
    jni_at_ = reinterpret_cast<uintptr_t>(&jni) - own;
    jni_functions_ = jni.functions;
    if (termination_) not_terminated_ = sampler::load<int32_t>(own + termination_->place);

    // Some threads have started already. Holding the lock keeps them from ending before they are counted in.
    const std::lock_guard lock(mutex_);
    jint count = 0;
    JvmtiBuffer<jthread> threads(jvmti);
    jvmti.GetAllThreads(&count, threads.out());
    for (jthread thread : std::span(threads.get(), count)) {
        const auto address = static_cast<uintptr_t>(jni.GetLongField(thread, address_field_));
        if (address == 0) continue;
        living_.insert(address);
        // The oldest is the main thread or the one that handles references.
        if (plain_thread_class_ == 0) plain_thread_class_ = sampler::load<uintptr_t>(address);
    }
    key_ = key;
}

bool HotSpotThreads::is_plain(uintptr_t thread) const {
    return sampler::load<uintptr_t>(thread) == plain_thread_class_;
}

// The JVM's own kinds of Java thread are known by the JNIEnv within them. Other threads' objects are too short to hold
// one, and may lie where a Java thread's has been freed.
JNIEnv* HotSpotThreads::jni_of(uintptr_t thread) const {
    if (thread == 0) return nullptr;
    auto* jni = reinterpret_cast<JNIEnv*>(thread + jni_at_);
    if (is_plain(thread)) return jni;
    bool has_jni = false;
    if (sampler::faults_are_guarded()) sampler::run_guarded([&] { has_jni = jni->functions == jni_functions_; });
    return has_jni && !has_ended(thread) ? jni : nullptr;
}

pid_t HotSpotThreads::tid_of(JNIEnv& jni, jthread thread) const {
    if (!are_known() || !knows_tids_) return 0;
    const auto address = static_cast<uintptr_t>(jni.GetLongField(thread, address_field_));
    const std::lock_guard lock(mutex_);
    pid_t tid = 0;
    const auto read = [&] {
        tid = sampler::load<pid_t>(sampler::load<uintptr_t>(address + system_thread_at_) + tid_at_);
    };
    if (living_.contains(address) && !has_ended(address)) sampler::run_guarded(read);
    return tid;
}

uintptr_t HotSpotThreads::current() const {
    const int key = key_;
    return key < 0 ? 0 : reinterpret_cast<uintptr_t>(pthread_getspecific(key));
}

void HotSpotThreads::on_java_thread_start() {
    const std::lock_guard lock(mutex_);
    if (const uintptr_t thread = current(); thread != 0) living_.insert(thread);
}

void HotSpotThreads::on_java_thread_end() {
    const std::lock_guard lock(mutex_);
    if (living_.erase(current()) > 0) allocated_by_dead_ += allocated_by(current());
}

// The thread may be replacing its allocation buffer meanwhile. The result is then off by that buffer at most.
uint64_t HotSpotThreads::allocated_by(uintptr_t thread) const {
    constexpr uintptr_t largest_buffer = uintptr_t{1} << 30;
    const uint64_t retired = load_changing(thread + retired_bytes_at_);
    const uintptr_t start = load_changing(thread + buffer_start_at_);
    const uintptr_t used = load_changing(thread + buffer_top_at_) - start;
    const bool steady = start != 0 && used < largest_buffer && start == load_changing(thread + buffer_start_at_);
    return retired + (steady ? used : 0);
}

// JVMTI may list a thread after the event of its end, and then nothing says when its memory is freed.
bool HotSpotThreads::has_ended(uintptr_t thread) const {
    if (!termination_) return false;
    bool lives = false;
    sampler::run_guarded([&] { lives = sampler::load<int32_t>(thread + termination_->place) == not_terminated_; });
    return !lives;
}

std::optional<uint64_t> HotSpotThreads::allocated_bytes() {
    if (!are_known()) return std::nullopt;
    const std::lock_guard lock(mutex_);
    std::erase_if(living_, [&](uintptr_t thread) { return has_ended(thread); });
    uint64_t total = allocated_by_dead_;
    for (const uintptr_t thread : living_) total += allocated_by(thread);
    return total;
}

}  // namespace perfgap::jvm
