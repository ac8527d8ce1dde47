#include "sampler/host/exec_hooks.h"

#include <alloca.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdarg>

#include "sampler/host/imports.h"

namespace perfgap::sampler {
namespace {

std::array<ExecHooks, 2> exec_hooks;
std::atomic<size_t> exec_hook_count = 0;

using Words = char* const*;

template <typename Exec>
int exec_within_hooks(const Exec& exec, size_t next_hook = 0) {
    if (next_hook == exec_hook_count) return exec();
    const bool acted = exec_hooks[next_hook].before();
    exec_within_hooks(exec, next_hook + 1);
    const int error = errno;
    if (acted) exec_hooks[next_hook].after_failure();
    errno = error;
    return -1;
}

template <bool SearchesPath>
int exec_with_environment(const char* file, Words arguments, Words environment) {
    return exec_within_hooks(
        [&] { return SearchesPath ? execvpe(file, arguments, environment) : execve(file, arguments, environment); });
}

template <bool SearchesPath>
int exec_array(const char* file, Words arguments) {
    return exec_with_environment<SearchesPath>(file, arguments, environ);
}

template <bool SearchesPath, bool HasEnvironment>
int exec_list(const char* file, char* first, ...) {
    va_list rest;
    size_t count = 1;
    va_start(rest, first);
    for (const char* last = first; last != nullptr; last = va_arg(rest, char*)) ++count;
    va_end(rest);
    auto** arguments = static_cast<char**>(alloca(count * sizeof(char*)));
    arguments[0] = first;
    va_start(rest, first);
    for (size_t i = 1; i < count; ++i) arguments[i] = va_arg(rest, char*);
    const Words environment = HasEnvironment ? va_arg(rest, char**) : environ;
    va_end(rest);
    return exec_with_environment<SearchesPath>(file, arguments, environment);
}

int exec_descriptor(int fd, Words arguments, Words environment) {
    return exec_within_hooks([&] { return fexecve(fd, arguments, environment); });
}

}  // namespace

void hook_exec(ExecHooks hooks) {
    exec_hooks[exec_hook_count] = hooks;
    if (++exec_hook_count > 1) return;
    interpose({{"execve", exec_with_environment<false>},
               {"execvpe", exec_with_environment<true>},
               {"execv", exec_array<false>},
               {"execvp", exec_array<true>},
               {"execl", exec_list<false, false>},
               {"execle", exec_list<false, true>},
               {"execlp", exec_list<true, false>},
               {"fexecve", exec_descriptor}});
}

}  // namespace perfgap::sampler
