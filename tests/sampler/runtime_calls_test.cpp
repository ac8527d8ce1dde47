#include "sampler/host/runtime_calls.h"

#include <gtest/gtest.h>

#include <csignal>

namespace perfgap::sampler {
namespace {

#if defined(__x86_64__)
pthread_key_t stepped_key;
volatile sig_atomic_t keeps_stepping = 0, steps_taken = 0;

// Has the CPU raise the signal again after the next instruction.
void read_key_and_step(int, siginfo_t*, void* context) {
    constexpr greg_t trap_flag = 0x100;
    greg_t& flags = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL];
    flags = keeps_stepping != 0 ? flags | trap_flag : flags & ~trap_flag;
    [[maybe_unused]] const void* volatile value = pthread_getspecific(stepped_key);
    steps_taken = steps_taken + 1;
}

TEST(RuntimeCalls, AKeyKeepsItsValueThoughAHandlerReadsItAfterEachInstruction) {
    struct sigaction step{}, before{};
    step.sa_sigaction = read_key_and_step;
    step.sa_flags = SA_SIGINFO;
    ASSERT_EQ(pthread_key_create(&stepped_key, nullptr), 0);
    sigaction(SIGTRAP, &step, &before);
    keeps_stepping = 1;
    asm volatile("int3");
    set_key_safely(stepped_key, &stepped_key);
    keeps_stepping = 0;
    sigaction(SIGTRAP, &before, nullptr);
    EXPECT_GT(steps_taken, 20);
    EXPECT_EQ(pthread_getspecific(stepped_key), &stepped_key);
}
#endif

}  // namespace
}  // namespace perfgap::sampler
