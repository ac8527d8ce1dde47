#include "ruby_agent/blocking_calls.h"

#include <dlfcn.h>

#include <array>
#include <cerrno>
#include <utility>

#include "ruby_agent/native_frames.h"
#include "ruby_agent/vm_lock.h"
#include "sampler/host/imports.h"

// The linker marks the ends of the section.
extern "C" [[gnu::weak, gnu::visibility("hidden")]] const char relays_begin asm("__start_perfgap_relays"), relays_end
    asm("__stop_perfgap_relays");

namespace perfgap::ruby {
namespace {

// Each takes at most five integers or pointers and returns an integer, so one type of function can pass all of them on.
using Word = intptr_t;
using BlockingCall = Word (*)(Word, Word, Word, Word, Word);
constexpr size_t sleeping_calls = 4;  // they come first
constexpr std::array blocking_names{
    "sleep",  "usleep",   "nanosleep", "clock_nanosleep", "poll",  "ppoll", "select", "epoll_wait", "connect", "accept",
    "recv",   "recvmsg",  "send",      "sendmsg",         "read",  "readv", "pread",  "pread64",    "write",   "writev",
    "pwrite", "pwrite64", "fsync",     "fdatasync",       "msync", "flock", "waitpid"};

std::array<BlockingCall, blocking_names.size()> blocking_originals{};
BlockingCallHooks blocking_hooks{};

[[gnu::section("perfgap_relays"), gnu::noinline]] Word relay(Word a, Word b, Word c, Word d, Word e, size_t index) {
    const int64_t began = blocking_hooks.before();
    const Word result = blocking_originals[index](a, b, c, d, e);
    const int error = errno;
    blocking_hooks.after(began, index < sleeping_calls);
    errno = error;
    return result;
}

template <size_t Index>
Word stand_in(Word a, Word b, Word c, Word d, Word e) {
    return is_known_holder() ? relay(a, b, c, d, e, Index) : blocking_originals[Index](a, b, c, d, e);
}

template <size_t... Index>
void interpose_stand_ins(std::index_sequence<Index...>) {
    sampler::interpose({sampler::Replacement(blocking_names[Index], stand_in<Index>)...});
}

}  // namespace

void hook_blocking_calls(BlockingCallHooks hooks) {
    blocking_hooks = hooks;
    for (size_t i = 0; i < blocking_names.size(); ++i)
        blocking_originals[i] = reinterpret_cast<BlockingCall>(dlsym(RTLD_DEFAULT, blocking_names[i]));
    interpose_stand_ins(std::make_index_sequence<blocking_names.size()>());
    const sampler::LoadedLibrary library = ruby_library();
    for (size_t i = 0; i < blocking_names.size(); ++i)
        sampler::redirect_import(library, blocking_names[i], reinterpret_cast<void*>(blocking_originals[i]));
}

bool relays_call(uintptr_t pc) {
    return pc >= reinterpret_cast<uintptr_t>(&relays_begin) && pc < reinterpret_cast<uintptr_t>(&relays_end);
}

}  // namespace perfgap::ruby
