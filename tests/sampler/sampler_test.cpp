#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "sampler/host/signals.h"
#include "sampler/stacks/elf_symbols.h"
#include "sampler/stacks/kernel_symbols.h"
#include "sampler/stacks/unwind.h"
#include "sampler/timers/cpu_sampler.h"
#include "support/paths.h"

namespace perfgap::sampler {
namespace {

using testing::Contains;
using testing::ExitedWithCode;
using testing::HasSubstr;

TEST(CpuAccount, GivesAShortThreadItsShareOverAllPhases) {
    uint32_t samples = 0;
    for (int phase = 0; phase < 1000; ++phase) samples += CpuAccount(1000, phase).advance(137);
    EXPECT_EQ(samples, 137);
}

TEST(CpuAccount, CarriesTheRemainderAndTakesOutTheProfilersTime) {
    CpuAccount account(10, 0);
    EXPECT_EQ(account.advance(8), 0);
    EXPECT_EQ(account.advance(24), 3);
    account.charge_profiler(13);
    EXPECT_EQ(account.net_weight(10), 0);
    EXPECT_EQ(account.net_weight(10), 7);
    EXPECT_EQ(account.net_weight(10), 10);
}

TEST(UnsampledAccount, ReportsALastingGapAndNotOneThatSamplesAreAboutToFill) {
    constexpr int64_t ms = 1'000'000;
    UnsampledAccount account(10 * ms, true);
    account.read(900 * ms, true);
    account.read(930 * ms, true);
    EXPECT_EQ(account.take(false), 0);
    account.read(895 * ms, true);
    account.read(1000 * ms, true);
    EXPECT_EQ(account.take(false), 100 * ms);
    account.read(5000 * ms, false);
    account.read(5012 * ms, true);
    EXPECT_EQ(account.take(false), 0);
    EXPECT_EQ(account.take(true), 12 * ms);
}

TEST(SampleBuffers, GiveBackThePagesOfABurst) {
    SampleBuffers buffers(1, 1 << 20);
    const std::vector frames(100, RawFrame{});
    SampleBuffers::Lane* lane = buffers.acquire(0);
    for (int i = 0; i < 500; ++i) ASSERT_TRUE(lane->push({}, frames, {}));
    lane->release();
    std::vector<uintptr_t> places;
    buffers.drain([&](const RawSample& sample, auto) { places.push_back(reinterpret_cast<uintptr_t>(&sample)); });
    const auto is_resident = [](uintptr_t address) {
        unsigned char state = 0;
        mincore(reinterpret_cast<void*>(address - address % getpagesize()), 1, &state);
        return state % 2 == 1;
    };
    EXPECT_TRUE(is_resident(places.at(250)));
    for (int i = 0; i < 2; ++i) buffers.drain([](const RawSample&, auto) { ADD_FAILURE(); });
    EXPECT_FALSE(is_resident(places.at(250)));
    EXPECT_TRUE(is_resident(places.at(0)));
}

TEST(SampleBuffers, DeliversOrCountsEverySampleOfConcurrentWriters) {
    SampleBuffers buffers(2, 128 << 10);
    constexpr uint32_t per_thread = 20'000;
    std::atomic<int> running = 4;
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (pid_t tid = 1; tid <= 4; ++tid) {
        threads.emplace_back([&, tid] {
            const std::vector frames(tid, RawFrame{.position = tid});
            for (uint32_t i = 0; i < per_thread; ++i) {
                SampleBuffers::Lane* lane = buffers.acquire(tid);
                if (lane == nullptr || !lane->push({.tid = tid}, frames, frames)) buffers.count_lost(1);
                if (lane != nullptr) lane->release();
            }
            --running;
        });
    }
    uint64_t delivered = 0;
    for (bool last = false; !last;) {
        last = running == 0;
        buffers.drain([&](const RawSample& sample, std::span<const RawFrame> frames) {
            delivered += std::ranges::count(frames, sample.tid, &RawFrame::position) == 2 * sample.tid ? 1 : 0;
        });
    }
    EXPECT_GT(delivered, 0);
    EXPECT_EQ(delivered + buffers.lost(), 4 * per_thread);
}

TEST(KernelSymbols, FindsFunctionsOfTheKernelAndItsModules) {
    const test::TempDir folder;
    KernelSymbols symbols("",
                          folder
                              .write("kallsyms",
                                     "ffff1000 T first\nffff1f00 D data\nffff1ff0 t __pfx_second\nffff2000 t second\n"
                                     "ffff9000 t late\t[ext4]\nffff8000 t early\t[ext4]\n00000000 T hidden\n")
                              .c_str());
    EXPECT_EQ(symbols.find(0xffff0fff), "");
    EXPECT_EQ(symbols.find(0xffff1fff), "first");
    EXPECT_EQ(symbols.find(0xffff2000), "second");
    EXPECT_EQ(symbols.find(0xffff8010), "early");
}

TEST(KernelSymbols, TakesFromAnIndexWhatItHasAndTheRestFromTheList) {
    const test::TempDir folder;
    const Path list = folder.write("kallsyms", "ffff1000 T _stext\nffff1040 t listed\nffff8000 t module\t[ext4]\n");
    const std::string index =
        std::string(recording::bytes_of(recording::KernelIndexHeader{.code_size = 0x1000, .functions = 1}))
            .append(recording::bytes_of(recording::IndexedFunction{0x40, 0}))
            .append("indexed", sizeof "indexed");
    KernelSymbols symbols(folder.write("index", index), list.c_str());
    EXPECT_EQ(symbols.find(0xffff1fff), "indexed");
    EXPECT_EQ(symbols.find(0xffff8010), "module");
    EXPECT_EQ(KernelSymbols(folder / "index", folder.write("hidden", "0 T _stext\n").c_str()).find(0x40), "");
    for (size_t size = 0; size < index.size(); ++size)
        EXPECT_EQ(KernelSymbols(folder.write("cut", index.substr(0, size)), list.c_str()).find(0xffff1040), "listed");
}

std::vector<std::string> unwound;

// Its caller in the C library keeps no frame pointer.
int unwind_from_comparison(const void*, const void*) {
    ucontext_t context;
    getcontext(&context);
    Registers registers = registers_of(context);
    std::array<RawFrame, 32> frames;
    const size_t count = walk_native_frames(registers, current_stack(), frames, [](uintptr_t) { return false; });
    for (const RawFrame& frame : std::span(frames).first(count)) {
        const LoadedLibrary library = library_at(frame.address).value();
        unwound.emplace_back(ElfSymbols(library).find(frame.address - library.base));
    }
    return 0;
}

TEST(Unwind, WalksThroughTheCLibraryAndNamesTheFrames) {
    prepare_unwinding();
    for (const char* pass : {"looked up", "cached"}) {
        unwound.clear();
        std::array numbers{1, 2};
        qsort(numbers.data(), numbers.size(), sizeof(int), unwind_from_comparison);
        EXPECT_THAT(unwound, Contains(HasSubstr("unwind_from_comparison"))) << pass;
        EXPECT_THAT(unwound, Contains(HasSubstr("NamesTheFrames"))) << pass;
    }
}

TEST(Unwind, StopsAtRegistersThatPointAnywhere) {
    prepare_unwinding();
    const StackBounds stack = current_stack();
    std::array<RawFrame, 32> frames;
    for (const uintptr_t sp : {uintptr_t{8}, stack.high - 8, stack.high, ~uintptr_t{7}}) {
        for (const uintptr_t fp : {uintptr_t{0}, stack.low, stack.high - 8, stack.high + 4096}) {
            Registers registers{0x20000, sp, fp};
            EXPECT_EQ(walk_native_frames(registers, stack, frames, [](uintptr_t) { return false; }), 1);
            EXPECT_EQ(registers.pc, 0);
        }
    }
}

// Not the null pointer, at which UBSan would stop the program before it faults.
const volatile char* const unreadable_page =
    static_cast<char*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

struct NoRuntime final : RuntimeAdapter {
    Walk walk_stack(const ucontext_t&, StackBounds, std::span<RawFrame, max_stack_frames>) override {
        for (const int64_t end = thread_cpu() + walk_cpu; thread_cpu() < end;) continue;
        if (faults) _exit(*unreadable_page);
        return {};
    }
    ThreadRole role_of_current_thread(std::string_view) override { return ThreadRole::application; }
    void report(recording::Writer&) override {}
    uint32_t write_frame(const RawFrame&, recording::Writer&) override { return 0; }

    int64_t walk_cpu = 0;
    bool faults = false;
} runtime;

void spin(int64_t cpu) {
    for (const int64_t end = thread_cpu() + cpu; thread_cpu() < end;) {
        for (std::atomic<int> i = 0; i < 10'000;) ++i;
    }
}

// Samples the calling thread, with a perf event if those are permitted. A process can have only one sampler, so the
// tests below run in a child each.
CpuSampler& start_sampling(bool trade_cpus = false) {
    static CpuSampler* const sampler = new CpuSampler(runtime, 500'000, trade_cpus);
    sampler->add_current_thread();
    sampler->set_sampling(true);
    spin(50'000'000);
    sampler->look_for_missed_threads();
    std::thread([] { sampler->maintain(); }).join();
    return *sampler;
}

int64_t drain_weight(CpuSampler& sampler) {
    int64_t weight = 0;
    sampler.buffers().drain([&](const RawSample& sample, auto) { weight += static_cast<int64_t>(sample.weight); });
    return weight;
}

void expect_in_child(void (*checks)()) {
    EXPECT_EXIT((checks(), std::fflush(stdout), _exit(testing::Test::HasFailure() ? 1 : 0)), ExitedWithCode(0), "");
}

TEST(Signals, ContainsFaultsWithinAGuardAndPassesOnOthers) {
    const auto faults = [] {
        std::signal(SIGSEGV, [](int) { _exit(42); });
        guard_against_faults();
        const auto* forbidden =
            static_cast<volatile char*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        const auto fault = [&] { _exit(*forbidden); };
        int contained = 0;
        const bool finished = run_guarded([&] {
            for (int i = 0; i < 2; ++i) contained += run_guarded(fault) ? 0 : 1;
            fault();
        });
        if (finished || contained != 2) _exit(1);
        fault();
    };
    EXPECT_EXIT(faults(), ExitedWithCode(42), "");
}

// The agent's own calls, which here are also the test's, are never replaced.
template <typename Function>
Function* as_a_library_sees(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

TEST(Signals, KeepsGuardedFaultsFromAHandlerThatComesLater) {
    const auto faults = [] {
        static volatile sig_atomic_t is_programs_turn = 0;
        guard_against_faults();
        as_a_library_sees<sighandler_t(int, sighandler_t)>("signal")(SIGSEGV,
                                                                     [](int) { _exit(41 + is_programs_turn); });
        is_programs_turn = run_guarded([] { _exit(*unreadable_page); }) ? 0 : 1;
        _exit(*unreadable_page);
    };
    EXPECT_EXIT(faults(), ExitedWithCode(42), "");
}

TEST(Signals, LeaveTheProgramToDieOfItsOwnTrap) {
    EXPECT_EXIT((setrlimit(RLIMIT_CORE, std::array<rlimit, 1>().data()), start_sampling(), raise(SIGTRAP)),
                testing::KilledBySignal(SIGTRAP), "");
}

TEST(CpuSampler, ContainsAFaultWithoutHarmToTheProgramsSignalStack) {
    expect_in_child([] {
        static std::array<char, 32 << 10> memory;
        stack_t own{.ss_sp = memory.data(), .ss_size = memory.size()}, after{};
        sigaltstack(&own, nullptr);
        struct sigaction crash{};
        crash.sa_handler = [](int) { _exit(1); };
        crash.sa_flags = SA_ONSTACK;
        sigaction(SIGSEGV, &crash, nullptr);
        guard_against_faults();
        runtime.faults = true;
        EXPECT_GT(drain_weight(start_sampling()), 0);
        sigaltstack(nullptr, &after);
        EXPECT_EQ(after.ss_sp, own.ss_sp);
    });
}

TEST(CpuSampler, LeavesItsOwnTimeOutOfTheWeights) {
    expect_in_child([] {
        runtime.walk_cpu = 2'000'000;  // four intervals, which must not stop the program
        CpuSampler& sampler = start_sampling();
        drain_weight(sampler);
        const int64_t handler_before = sampler.handler_cpu();
        spin(1'000'000'000);
        const int64_t handler = sampler.handler_cpu() - handler_before;
        EXPECT_GT(handler, 100'000'000);
        EXPECT_LT(handler, 300'000'000);
        EXPECT_NEAR(drain_weight(sampler), 1e9 - handler, 1e8);
    });
}

TEST(CpuSampler, InterruptsNoBlockingCallAndTakesNoDescriptor) {
    expect_in_child([] {
        const auto descriptors = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); };
        const auto before = descriptors();
        CpuSampler& sampler = start_sampling();
        drain_weight(sampler);
        int interrupted = 0;
        for (const int64_t end = thread_cpu() + 100'000'000; thread_cpu() < end;) interrupted += usleep(1) != 0 ? 1 : 0;
        EXPECT_EQ(interrupted, 0);
        EXPECT_EQ(descriptors(), before);
        spin(20'000'000);
        EXPECT_GT(drain_weight(sampler), 0);
    });
}

TEST(CpuSampler, KillsNoProgramThatTheProcessBecomes) {
    for (int round = 0; round < 10; ++round) {
        EXPECT_EXIT((start_sampling(), execlp("sleep", "sleep", "0.01", nullptr)), ExitedWithCode(0), "");
    }
}

TEST(CpuSampler, PassesOnSignalsThatAreNotItsOwn) {
    expect_in_child([] {
        static volatile sig_atomic_t received = 0;
        std::signal(sampling_signal, [](int) { received = received + 1; });
        start_sampling().stop();
        raise(sampling_signal);
        EXPECT_EQ(received, 1);
    });
}

TEST(CpuSampler, TradesCpusUnseen) {
    cpu_set_t allowed;
    ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    if (CPU_COUNT(&allowed) < 2) GTEST_SKIP() << "needs two CPUs";
    expect_in_child([] {
        cpu_set_t before, seen;
        sched_getaffinity(0, sizeof before, &before);
        start_sampling(true).set_sampling(false);
        int moves = 0;
        for (const int64_t end = thread_cpu() + 1'000'000'000; thread_cpu() < end;) {
            const int cpu = sched_getcpu();
            for (int i = 0; i < 1000; ++i) {
                sched_getaffinity(0, sizeof seen, &seen);
                ASSERT_TRUE(CPU_EQUAL(&before, &seen));
            }
            moves += sched_getcpu() != cpu ? 1 : 0;
        }
        EXPECT_GE(moves, 5);
    });
}

}  // namespace
}  // namespace perfgap::sampler
