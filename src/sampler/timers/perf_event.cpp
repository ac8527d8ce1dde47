#include "sampler/timers/perf_event.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/utsname.h>

#include <cerrno>
#include <cstdlib>

#include "recording/kernel.h"
#include "sampler/timers/perf_ring.h"

namespace perfgap::sampler {
namespace {

constexpr int trap_perf = 6;  // TRAP_PERF, which glibc does not define yet

uint64_t trap_tag() { return reinterpret_cast<uintptr_t>(&trap_perf); }

size_t mapping_size(bool keeps_records) { return (keeps_records ? 2 : 1) * static_cast<size_t>(getpagesize()); }

bool signal_on_overflow(int fd, pid_t tid) {
    const f_owner_ex owner{F_OWNER_TID, tid};
    return fcntl(fd, F_SETOWN_EX, &owner) == 0 && fcntl(fd, F_SETSIG, sampling_signal) == 0 &&
           fcntl(fd, F_SETFL, O_ASYNC) == 0;
}

}  // namespace

PerfScope widest_perf_scope() {
    utsname system{};
    uname(&system);
    return recording::can_sample_kernel(system.release) ? PerfScope::user_and_kernel : PerfScope::user;
}

// The tag follows the address, in a field that glibc does not name.
bool is_perf_trap(const siginfo_t& info) {
    return info.si_code == trap_perf && load<uint64_t>(reinterpret_cast<uintptr_t>(&info.si_addr + 1)) == trap_tag();
}

void* map_perf_event(perf_event_attr attributes, pid_t tid, size_t size, int protection) {
    if (attributes.sigtrap != 0) attributes.sig_data = trap_tag();
    const int fd = static_cast<int>(syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC));
    if (fd < 0) return nullptr;
    void* mapping = MAP_FAILED;
    if (attributes.sigtrap != 0 || signal_on_overflow(fd, tid)) {
        mapping = mmap(nullptr, size, protection, MAP_SHARED, fd, 0);
        // The kernel says EPERM at the limit of locked memory, which other threads may free.
        if (mapping == MAP_FAILED) errno = ENOMEM;
    }
    ::close(fd);
    return mapping != MAP_FAILED ? mapping : nullptr;
}

PerfEvent PerfEvent::open(pid_t tid, int64_t period_ns, PerfScope scope, bool keeps_records) {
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
    event.keeps_records_ = keeps_records || scope == PerfScope::user_and_kernel;
    event.mapping_ = map_perf_event(attributes, tid, mapping_size(event.keeps_records_), PROT_READ | PROT_WRITE);
    if (event.mapping_ == nullptr) return {};
    event.period_ = period_ns;
    event.scope_ = scope;
    return event;
}

void PerfEvent::close() {
    if (mapping_ != nullptr) munmap(mapping_, mapping_size(keeps_records_));
    *this = {};
}

size_t PerfEvent::pending_records() const {
    if (!keeps_records_) return 0;
    const PerfRing ring(mapping_);
    size_t count = 0;
    for (uint64_t at = ring.next_sample(ring.tail()); at < ring.head(); at = ring.next_sample(ring.after(at))) ++count;
    return count;
}

void PerfEvent::drop_records() {
    PerfRing ring(mapping_);
    if (keeps_records_) ring.consume_until(ring.head());
}

size_t PerfEvent::take_record(std::span<RawFrame, max_kernel_frames> kernel_frames) {
    PerfRing ring(mapping_);
    const uint64_t record = ring.next_sample(ring.tail());
    if (record >= ring.head()) return 0;
    const size_t count = ring.read_kernel_stack(record + 8, kernel_frames);
    ring.consume_until(ring.after(record));
    return count;
}

}  // namespace perfgap::sampler
