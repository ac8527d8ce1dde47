#include <unistd.h>

#include <chrono>
#include <cstdio>

#include "cli/heap/commands.h"
#include "cli/output.h"

namespace perfgap::cli {
namespace {

// One updating line on a terminal, and a line now and then in a log.
class ProgressLine {
public:
    ~ProgressLine() { clear(); }

    void show(std::string_view stage, double done) {
        const std::lock_guard lock(lock_);
        const auto now = Clock::now();
        if (now < next_) return;
        next_ = now + std::chrono::milliseconds(on_terminal_ ? 200 : 5000);
        const std::string text = done > 0 ? fmt::format("{}, {:.0f}%", stage, done * 100) : std::string(stage);
        std::fprintf(stderr, on_terminal_ ? "\r\x1b[K%s" : "%s\n", text.c_str());
        needs_clearing_ = on_terminal_;
    }

private:
    using Clock = std::chrono::steady_clock;

    void clear() {
        if (std::exchange(needs_clearing_, false)) std::fputs("\r\x1b[K", stderr);
    }

    std::mutex lock_;
    bool on_terminal_ = isatty(STDERR_FILENO) != 0;
    bool needs_clearing_ = false;
    Clock::time_point next_ = Clock::now() + std::chrono::seconds(1);
};

}  // namespace

heap::Progress heap_progress() {
    return [line = std::make_shared<ProgressLine>()](std::string_view stage, double done) { line->show(stage, done); };
}

void heap_notice(const std::string& line) {
    if (isatty(STDERR_FILENO) != 0) std::fputs("\r\x1b[K", stderr);
    tell_user(line);
}

}  // namespace perfgap::cli
