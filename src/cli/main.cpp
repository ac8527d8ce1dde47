#include <csignal>
#include <cstdio>
#include <new>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/front_end.h"

namespace {

int fail(const char* message, int exit_code) {
    std::fprintf(stderr, "perfgap: %s\n", perfgap::printable(message, true).c_str());
    return exit_code;
}

// A write past `ulimit -f` then fails, and is reported and cleaned up. Commands would inherit SIG_IGN, but no handler.
void survive_file_size_limit() {
    if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace

int main(int argc, char** argv) {
    using namespace perfgap::cli;
    survive_file_size_limit();
    try {
        FrontEnd terminal;
        return parse_and_run({argv + std::min(argc, 1), argv + argc}, terminal, [](Command& root) {
            for (const auto add :
                 {add_compare, add_bisect,  add_report,    add_stats,    add_diff,   add_convert, add_record,
                  add_top,     add_callers, add_flame,     add_timeline, add_memory, add_leaks,   add_heap,
                  add_open,    add_jit,     add_codecache, add_doctor,   add_manual, add_complete}) {
                add(root);
            }
        });
    } catch (const perfgap::UsageError& error) {
        return fail(error.what(), 2);
    } catch (const std::bad_alloc&) {
        return fail("out of memory", 1);
    } catch (const std::exception& error) {
        return fail(error.what(), 1);
    }
}
