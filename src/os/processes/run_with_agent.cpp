#include "os/processes/run_with_agent.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/error.h"
#include "os/processes/process_tree.h"

namespace perfgap::os {
namespace {

std::vector<std::string> environment_with_agent(const AgentSettings& settings) {
    Environment environment = inherited_environment();
    inject_agent(settings, environment);
    std::vector<std::string> entries;
    entries.reserve(environment.size());
    for (const auto& [name, value] : environment) entries.push_back(fmt::format("{}={}", name, value));
    return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    return pointers;
}

}  // namespace

int run_with_agent(std::vector<std::string> command, const AgentSettings& settings, const Attendant& attendant) {
    std::vector<std::string> environment = environment_with_agent(settings);
    if (attendant.before) attendant.before();
    sigset_t awaited, original;
    sigemptyset(&awaited);
    for (const int signal : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP}) sigaddset(&awaited, signal);
    std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, the exit code is lost
    sigprocmask(SIG_BLOCK, &awaited, &original);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &original);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t child = 0;
    errno = posix_spawnp(&child, command[0].c_str(), nullptr, &attributes, pointers_to(command).data(),
                         pointers_to(environment).data());
    posix_spawnattr_destroy(&attributes);
    if (errno != 0) throw_errno("cannot run {}", command[0]);

    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (attendant.meanwhile) attendant.meanwhile();
        constexpr timespec pause{.tv_nsec = 100'000'000};
        siginfo_t info{};
        const int signal = sigtimedwait(&awaited, &info, attendant.meanwhile ? &pause : nullptr);
        // What the terminal sends has reached the command already.
        if (signal > 0 && signal != SIGCHLD && info.si_code != SI_KERNEL) kill(child, signal);
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace perfgap::os
