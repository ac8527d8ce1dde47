// What native libraries do that is hard on a profiler. Each habit checks that it works as it would in a program that
// nobody records, and otherwise ends the program with a message. Habits.java and habits.rb call them by name.

#include <dlfcn.h>
#include <fcntl.h>
#include <jni.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

namespace {

constexpr std::array shared_signals{SIGURG, SIGTRAP};
std::atomic<int> received = 0;
JavaVM* java_vm = nullptr;

void require(bool holds, const char* what) {
    if (holds) return;
    std::fprintf(stderr, "FAILED: %s\n", what);
    _exit(1);
}

int64_t thread_cpu_ms() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
}

void compute(int steps) {
    for (volatile int i = 0; i < steps;) i = i + 1;
}

void spin(int64_t cpu_ms = 40) {
    for (const int64_t end = thread_cpu_ms() + cpu_ms; thread_cpu_ms() < end;) compute(100'000);
}

void count_signal(int) { ++received; }

void set_handlers(sighandler_t handler) {
    for (const int number : shared_signals) std::signal(number, handler);
}

// As a crash reporter does, before any other code of the program has seen the library.
[[gnu::constructor]] void install_handlers() { set_handlers(count_signal); }

void expect_only_own_signals() {
    spin();
    require(received == 0, "a stray signal reached the program's handler");
    for (const int number : shared_signals) {
        struct sigaction present{};
        sigaction(number, nullptr, &present);
        require(present.sa_handler == count_signal, "the program's handler has been replaced");
        raise(number);
        require(received.exchange(0) == 1, "the program's own signal did not reach its handler");
    }
}

void reset_handlers() {
    for (const sighandler_t handler : {SIG_IGN, SIG_DFL}) {
        set_handlers(handler);
        spin();
    }
    install_handlers();
}

// Through dlsym, as a foreign-function interface would. An address from before an attach would bypass the agent, as
// `install_by_system_call` does, so each call looks it up.
void set_action(int number, const struct sigaction* action, struct sigaction* earlier) {
    reinterpret_cast<decltype(&sigaction)>(dlsym(RTLD_DEFAULT, "sigaction"))(number, action, earlier);
}

void handle_once() {
    struct sigaction once{}, after{};
    once.sa_flags = static_cast<int>(SA_SIGINFO | SA_RESETHAND);
    sigaddset(&once.sa_mask, SIGUSR1);
    once.sa_sigaction = [](int number, siginfo_t* info, void*) {
        sigset_t blocked;
        pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
        require(info->si_code == SI_TKILL, "a stray signal reached the program's handler");
        require(sigismember(&blocked, number) && sigismember(&blocked, SIGUSR1) && !sigismember(&blocked, SIGTERM),
                "the program's handler ran with another mask than it asked for");
        ++received;
    };
    for (const int number : shared_signals) {
        set_action(number, &once, nullptr);
        spin();
        raise(number);
        set_action(number, nullptr, &after);
        require(received.exchange(0) == 1 && after.sa_handler == SIG_DFL, "the handler did not run just once");
    }
    install_handlers();
}

void block_signals() {
    sigset_t all, before, pending;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    spin(300);
    sigpending(&pending);
    for (const int number : shared_signals) require(!sigismember(&pending, number), "a stray signal is pending");
    for (const int number : shared_signals) raise(number);
    require(received == 0, "a blocked signal was delivered");
    sigprocmask(SIG_SETMASK, &before, nullptr);
    require(received.exchange(0) == 2, "a blocked signal was lost");
}

// The child shares the parent's memory, but not its handlers.
void reset_in_child() {
    const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions,clang-analyzer-security.insecureAPI.vfork)
    if (child == 0) {
        set_handlers(SIG_DFL);  // NOLINT(clang-analyzer-unix.Vfork)
        _exit(0);
    }
    waitpid(child, nullptr, 0);
}

void run_thread(void* (*body)(void*), size_t stack_bytes) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_t thread{};
    require(pthread_create(&thread, &attributes, body, nullptr) == 0, "a thread could not start");
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
}

void fill_small_thread() {
    const auto body = [](void*) -> void* {
        std::array<volatile char, 9 << 10> in_use{};
        spin(200 + in_use[0]);
        return nullptr;
    };
    run_thread(body, 16 << 10);
}

void run_coroutine() {
    constexpr size_t below = 64 << 10, stack_bytes = 2 << 10;
    std::vector<char> memory(below + stack_bytes, 'x');
    ucontext_t home{}, coroutine{};
    getcontext(&coroutine);
    coroutine.uc_stack = {.ss_sp = &memory[below], .ss_size = stack_bytes};
    coroutine.uc_link = &home;
    makecontext(&coroutine, [] { compute(50'000'000); }, 0);
    swapcontext(&home, &coroutine);
    require(std::count(memory.begin(), memory.begin() + below, 'x') == below, "the coroutine's stack overflowed");
}

void start_short_threads() {
    const auto body = [](void*) -> void* {
        spin(3);
        void* jni = nullptr;
        if (java_vm != nullptr && java_vm->AttachCurrentThread(&jni, nullptr) == JNI_OK) java_vm->DetachCurrentThread();
        spin(3);
        return nullptr;
    };
    for (int i = 0; i < 100; ++i) run_thread(body, 1 << 20);
}

// The loader allocates when a thread next uses a thread-local variable, and this thread is then mostly in malloc.
void load_libraries_and_allocate() {
    Dl_info own{};
    dladdr(&received, &own);
    std::string path = own.dli_fname;
    path.replace(path.rfind("habits"), 6, "variable");
    const int original = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    std::vector<std::pair<int, void*>> copies(20);
    for (auto& [file, library] : copies) {
        file = memfd_create("variable", MFD_CLOEXEC);
        off_t offset = 0;
        sendfile(file, original, &offset, 1 << 20);
        library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
        require(library != nullptr, "a library could not be loaded");
    }
    std::array<void*, 64> blocks{};
    for (size_t i = 0; i < 1'000'000; ++i) {
        std::free(blocks[i % blocks.size()]);
        blocks[i % blocks.size()] = std::malloc(2000 + i % 977);
    }
    for (void* block : blocks) std::free(block);
    for (const auto& [file, library] : copies) dlclose(library), close(file);
    close(original);
}

// As a runtime with no C library would. The agent finds out within a moment, and the handler hands signals on.
void install_by_system_call() {
    struct KernelAction {
        void (*handler)(int, siginfo_t*, void*);
        std::array<uint64_t, 3> rest;
    };
    static KernelAction before;
    const auto change = [](const KernelAction* action, KernelAction* earlier) {
        syscall(SYS_rt_sigaction, SIGURG, action, earlier, sizeof(uint64_t));
    };
    change(nullptr, &before);
    KernelAction own = before, present{};
    own.handler = [](int number, siginfo_t* info, void* context) {
        ++received;
        before.handler(number, info, context);
    };
    change(&own, nullptr);
    for (int i = 0; i < 6000 && present.handler != before.handler; ++i) usleep(10'000), change(nullptr, &present);
    received = 0;
    spin();
    raise(SIGURG);
    require(received.exchange(0) == 1, "the handler did not get just its own signal");
    install_handlers();
}

void idle_in_three_ways() {
    require(usleep(100'000) == 0, "a sleep was cut short");
    require(poll(nullptr, 0, 100) == 0, "a poll was cut short");
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    const timespec until{.tv_sec = time(nullptr) + 2, .tv_nsec = 0};
    pthread_mutex_lock(&mutex);
    require(pthread_cond_timedwait(&never, &mutex, &until) == ETIMEDOUT, "a wait was cut short");
    pthread_mutex_unlock(&mutex);
}

void become_another_program() {
    execlp("no such program", "", nullptr);
    spin(300);
    execlp("sh", "sh", "-c", "echo done", nullptr);
}

}  // namespace

extern "C" void run_habit(const char* name) {
    const std::map<std::string, void (*)()> habits{{"handlers", expect_only_own_signals},
                                                   {"reset", reset_handlers},
                                                   {"once", handle_once},
                                                   {"block", block_signals},
                                                   {"vfork", reset_in_child},
                                                   {"small-thread", fill_small_thread},
                                                   {"coroutine", run_coroutine},
                                                   {"short-threads", start_short_threads},
                                                   {"system-call", install_by_system_call},
                                                   {"libraries", load_libraries_and_allocate},
                                                   {"idle", idle_in_three_ways},
                                                   {"exec", become_another_program}};
    habits.at(name)();
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" JNIEXPORT void Java_Habits_run(JNIEnv* jni, jclass, jstring name) {
    jni->GetJavaVM(&java_vm);
    const char* text = jni->GetStringUTFChars(name, nullptr);
    run_habit(text);
    jni->ReleaseStringUTFChars(name, text);
}
