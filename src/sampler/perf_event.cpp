#include "sampler/perf_event.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/utsname.h>

#include <bit>
#include <cerrno>
#include <cstdlib>

#include "sampler/system.h"

namespace perfgap::sampler {
namespace {

constexpr int trap_perf = 6;  // TRAP_PERF, which glibc does not define yet

size_t mapping_size(PerfScope scope) { return (scope == PerfScope::user_and_kernel ? 2 : 1) * getpagesize(); }

class Ring {
public:
    explicit Ring(void* mapping) : control_(static_cast<perf_event_mmap_page*>(mapping)) {}

    uint64_t tail() const { return control_->data_tail; }
    uint64_t head() const { return __atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE); }
    void consume_until(uint64_t position) { __atomic_store_n(&control_->data_tail, position, __ATOMIC_RELEASE); }

    uint64_t word(uint64_t position) const {
        return load<uint64_t>(reinterpret_cast<uintptr_t>(control_) + control_->data_offset +
                              position % control_->data_size);
    }
    uint64_t after(uint64_t record) const { return record + header(record).size; }

    // Skips the records that only tell of lost ones.
    uint64_t next_sample(uint64_t record) const {
        while (record < head() && header(record).type != PERF_RECORD_SAMPLE) record = after(record);
        return record;
    }

private:
    perf_event_header header(uint64_t record) const { return std::bit_cast<perf_event_header>(word(record)); }

    perf_event_mmap_page* control_;
};

bool signal_on_overflow(int fd, pid_t tid) {
    const f_owner_ex owner{F_OWNER_TID, tid};
    return fcntl(fd, F_SETOWN_EX, &owner) == 0 && fcntl(fd, F_SETSIG, sampling_signal) == 0 &&
           fcntl(fd, F_SETFL, O_ASYNC) == 0;
}

}  // namespace

PerfScope widest_perf_scope() {
    utsname system{};
    uname(&system);
    // Older kernels send the SIGTRAP from the interrupt.
    return strverscmp(system.release, "6.12") >= 0 ? PerfScope::user_and_kernel : PerfScope::user;
}

bool is_perf_signal(int signal, const siginfo_t& info) {
    return signal == SIGTRAP ? info.si_code == trap_perf : info.si_code == POLL_IN;
}

PerfEvent PerfEvent::open(pid_t tid, int64_t period_ns, PerfScope scope) {
    perf_event_attr attributes{
        .type = PERF_TYPE_SOFTWARE, .size = sizeof attributes, .config = PERF_COUNT_SW_CPU_CLOCK};
    attributes.sample_period = period_ns;
    if (scope == PerfScope::user_and_kernel) {
        attributes.sample_type = PERF_SAMPLE_CALLCHAIN;
        attributes.exclude_callchain_user = 1;
        attributes.sample_max_stack = max_kernel_frames;
        attributes.sigtrap = 1;
        attributes.remove_on_exec = 1;
    } else {
        attributes.exclude_kernel = 1;
    }
    PerfEvent event;
    const int fd = static_cast<int>(syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC));
    if (fd < 0) return event;
    if (scope == PerfScope::user_and_kernel || signal_on_overflow(fd, tid)) {
        void* mapping = mmap(nullptr, mapping_size(scope), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (mapping != MAP_FAILED) {
            event.mapping_ = mapping;
            event.period_ = period_ns;
            event.scope_ = scope;
        } else {
            errno = ENOMEM;  // the kernel says EPERM at the limit of locked memory, which other threads may free
        }
    }
    ::close(fd);
    return event;
}

void PerfEvent::close() {
    if (mapping_ != nullptr) munmap(mapping_, mapping_size(scope_));
    *this = {};
}

size_t PerfEvent::pending_records() const {
    const Ring ring(mapping_);
    size_t count = 0;
    for (uint64_t at = ring.next_sample(ring.tail()); at < ring.head(); at = ring.next_sample(ring.after(at))) ++count;
    return count;
}

void PerfEvent::drop_records() {
    Ring ring(mapping_);
    if (scope_ == PerfScope::user_and_kernel) ring.consume_until(ring.head());
}

size_t PerfEvent::take_record(std::span<RawFrame, max_kernel_frames> kernel_frames) {
    Ring ring(mapping_);
    const uint64_t record = ring.next_sample(ring.tail());
    if (record >= ring.head()) return 0;
    size_t count = 0;
    const uint64_t entries = ring.word(record + 8);
    for (uint64_t i = 0; i < entries && count < kernel_frames.size(); ++i) {
        const uint64_t address = ring.word(record + 16 + 8 * i);
        if (address >= PERF_CONTEXT_MAX) continue;
        // A return address may already belong to the next function.
        kernel_frames[count] = {.kind = FrameKind::kernel, .address = count == 0 ? address : address - 1};
        ++count;
    }
    ring.consume_until(ring.after(record));
    return count;
}

}  // namespace perfgap::sampler
