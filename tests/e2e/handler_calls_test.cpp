// Follows the machine code of the built agents from their signal handlers. Whatever a handler may call outside its
// agent, or through a pointer, must be listed here, with the reason why that is safe.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <charconv>
#include <map>
#include <set>

#include "base/text.h"
#include "support/shell.h"

namespace perfgap::handler_calls_test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using Names = std::vector<std::string>;

// The program's own handlers may call the functions that the agent replaces.
const Names entry_points{"CpuSampler::on_signal(",   "::on_fault(",
                         "::programs_sigaction(",    "::programs_signal(",
                         "CpuSampler::change_mask(", "CpuSampler::begin_pause(",
                         "CpuSampler::end_pause("};

const std::set<std::string> safe_imports{
    // POSIX says that these are safe in a signal handler.
    "clock_gettime", "close", "fcntl", "getpid", "memchr", "memcmp", "memcpy", "memmove", "memset", "pthread_self",
    "pthread_sigmask", "raise", "sigaction", "sigaddset", "sigdelset", "sigismember", "siglongjmp", "signal", "strlen",
    "strstr", "uname",
    // In glibc and musl these are a system call and no more.
    "mmap", "munmap", "prctl", "sched_getaffinity", "sched_getcpu", "sched_setaffinity", "sigaltstack", "syscall",
    "usleep",
    // These only compute, or read what never changes.
    "__errno_location", "__sigsetjmp", "getpagesize", "llround", "sigorset", "strverscmp",
    // It may erase a key that is being set, which `make_keys_safe` repairs.
    "pthread_getspecific",
    // Hardened builds have these, which end the program.
    "__longjmp_chk", "__memcpy_chk", "__stack_chk_fail"};

// By what stands in the line of source, with the agent's functions that such a call can reach. The walk takes in by
// itself each function whose address is taken on the way.
const std::map<std::string, Names> safe_indirect_calls{
    {"switch (", {}},
    {"guarded_function(argument)", {}},
    {"is_generated(registers.pc)", {}},
    {"runtime_.walk_stack(", {"Runtime::walk_stack("}},
    {"runtime_.role_of_current_thread(", {"Runtime::role_of_current_thread("}},
    {"runtime_.current_virtual_thread(", {"::current_virtual_thread("}},
    {"runtime_.wants_ticks(", {"::wants_ticks("}},
    {"runtime_.on_tick(", {"::on_tick("}},
    {"programs.sa_sigaction(", {}},  // the program's own handler
    // These are made for signal handlers.
    {"find_object(", {}},
    {"get_call_trace_(", {}},
    {"rb.postponed_job_trigger(", {}},
    {"rb.postponed_job_register_one(", {}},
    // These read Ruby's memory, and a thread-local variable that `make_thread_variables_safe` has taken over.
    {"rb.during_gc(", {}},
    {"rb.native_thread_p(", {}},
    {"rb.thread_has_gvl_p(", {}},
    {"rb.profile_frames(", {}},
    // OpenJ9 calls these in its own AsyncGetCallTrace.
    {"call_through(functions() + current_thread_at_", {}},
    {"call_through(jit_ + walker_.at_.find_body", {}},
    {"call_through(walker_.vm_.address() + walker_.at_.walk", {}},
};

// The first is only handed to Ruby, which calls it later. The second calls one whose address its caller takes.
const Names not_followed{"::run_job(", "perfgap_call_on_stack"};

bool holds_any(std::string_view text, const Names& parts) {
    return std::ranges::any_of(parts, [&](const std::string& part) { return text.find(part) != std::string::npos; });
}

uint64_t leading_hex(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    uint64_t number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number, 16);
    return number;
}

class CallGraph {
public:
    explicit CallGraph(const std::string& agent) : file_(test::build_dir() / "lib/perfgap" / agent) {
        const std::string listing = shell_.run("objdump -dC --no-show-raw-insn '" + file_ + "'").out;
        for (const std::string_view line : split(listing, '\n')) read_line(line);
    }

    // What is not listed above, each with the way to it.
    Names unsafe_calls_from(const Names& roots) {
        for (const std::string& root : roots) reach_by_name(root, "");
        while (!due_.empty()) {
            const Function& function = *due_.back();
            due_.pop_back();
            follow(function);
        }
        return unsafe_;
    }

    bool has_reached(const std::string& name) const {
        return std::ranges::any_of(ways_, [&](const auto& way) { return holds_any(way.first->name, {name}); });
    }

private:
    struct Function {
        std::string name;
        std::vector<uint64_t> jumps{}, mentions{}, indirect_calls{};
    };

    void read_line(std::string_view line) {
        if (line.ends_with(">:")) {
            const size_t name = line.find('<') + 1;
            functions_[leading_hex(line)].name = line.substr(name, line.size() - name - 2);
        }
        const size_t tab = line.find('\t');
        if (tab == std::string::npos || functions_.empty()) return;
        Function& function = functions_.rbegin()->second;
        const std::string_view instruction = line.substr(tab + 1, line.find(" <", tab) - tab - 1);
        const bool branches = instruction.starts_with('j') || holds_any(instruction, {"call ", "jmp "});
        if (branches && holds_any(instruction, {"*"})) {
            function.indirect_calls.push_back(leading_hex(line));
        } else if (line.ends_with('>')) {
            (branches ? function.jumps : function.mentions)
                .push_back(leading_hex(instruction.substr(instruction.rfind(' '))));
        }
    }

    void reach(const Function& function, const std::string& from) {
        if (!holds_any(function.name, not_followed) && ways_.emplace(&function, function.name + "\n  " + from).second)
            due_.push_back(&function);
    }

    void reach_by_name(const std::string& name, const std::string& from) {
        size_t found = 0;
        for (const auto& [address, function] : functions_) {
            if (!holds_any(function.name, {name})) continue;
            reach(function, from);
            ++found;
        }
        EXPECT_GT(found, 0) << file_ << " has no " << name;
    }

    void follow(const Function& function) {
        const std::string& way = ways_.at(&function);
        if (function.name.ends_with("@plt")) {
            if (!safe_imports.contains(function.name.substr(0, function.name.find('@')))) unsafe_.push_back(way);
            return;
        }
        for (const uint64_t target : function.jumps) reach(std::prev(functions_.upper_bound(target))->second, way);
        for (const uint64_t target : function.mentions) {
            if (functions_.contains(target)) reach(functions_.at(target), way);
        }
        for (const uint64_t address : function.indirect_calls) follow_indirect_call(source_of(address), way);
    }

    void follow_indirect_call(const std::string& source, const std::string& way) {
        bool is_listed = false;
        for (const auto& [call, targets] : safe_indirect_calls) {
            if (!holds_any(source, {call})) continue;
            is_listed = true;
            for (const std::string& target : targets) reach_by_name(target, way);
        }
        if (!is_listed) unsafe_.push_back(source + "  " + way);
    }

    // All calls into OpenJ9 are made in one line of vm.h, so that of its caller counts.
    std::string source_of(uint64_t address) const {
        return shell_
            .run(fmt::format(R"(cd '{}'; addr2line -ie '{}' {:x} | sed '1{{/openj9.vm.h/d}}' | {{
                                    IFS=': ' read -r file line _; echo "$file:$line"
                                    sed -n "${{line}}p" "src/${{file##*src/}}"; }})",
                             test::source_dir().string(), file_, address))
            .out;
    }

    test::Shell shell_;
    std::string file_;
    std::map<uint64_t, Function> functions_;
    std::map<const Function*, std::string> ways_;
    std::vector<const Function*> due_;
    Names unsafe_;
};

class HandlerCalls : public testing::Test {
    void SetUp() override {
#if !defined(__x86_64__)
        GTEST_SKIP() << "reads only x86-64";
#endif
    }
};

TEST_F(HandlerCalls, OfTheJvmAgentAreAllSafe) {
    CallGraph graph("libperfgap_jvm.so");
    EXPECT_THAT(graph.unsafe_calls_from(entry_points), IsEmpty());
    for (const char* deep : {"FrameReader::", "find_frame_rule", "openj9::Stacks::walk", "on_frame"})
        EXPECT_TRUE(graph.has_reached(deep)) << deep;
}

TEST_F(HandlerCalls, OfTheRubyAgentAreAllSafe) {
    CallGraph graph("ruby/perfgap/perfgap_ruby.so");
    EXPECT_THAT(graph.unsafe_calls_from(entry_points), IsEmpty());
    EXPECT_TRUE(graph.has_reached("read_ruby_frames"));
}

TEST_F(HandlerCalls, WouldShowIfTheyWereNot) {
    const Names unsafe = CallGraph("libperfgap_jvm.so").unsafe_calls_from({"ThreadNames::on_thread_start("});
    for (const char* call : {"malloc@plt", "pthread_mutex_lock@plt", "jni.h"})
        EXPECT_THAT(unsafe, Contains(HasSubstr(call)));
}

}  // namespace
}  // namespace perfgap::handler_calls_test
