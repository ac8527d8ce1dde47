#include "cli/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "base/text.h"
#include "base/units.h"
#include "cli/output.h"
#include "os/waiting.h"
#include "report/estimates.h"

namespace perfgap::cli {
namespace {

std::string describe(const experiment::Status& status, double seconds_since) {
    const experiment::BlockCounts& tally = status.tally;
    if (tally.blocks == 0) return "first block";
    std::string line = fmt::format("block {}/{}", tally.blocks, tally.blocks + status.blocks_left);
    // The interval from two blocks is too wide to say anything.
    if (const auto& standing = status.standing; standing && tally.blocks > 2) {
        const auto change = report::percent_change(standing->change, standing->low, standing->high);
        line += fmt::format(", {} {} ({})", standing->metric, change.value.shown, change.range());
    }
    const double left = std::max(status.blocks_left * tally.block_seconds - seconds_since, 1.0);
    return status.blocks_left == 0 ? line : fmt::format("{}, about {} left", line, format_seconds(std::round(left)));
}

}  // namespace

Progress::Progress() : on_terminal_(isatty(STDERR_FILENO) == 1) {}

experiment::Observer Progress::observer() {
    return {.status = [this](const experiment::Status& status) { update(status); },
            .follow_up = [this](size_t done, size_t rounds) { begin_follow_up(done, rounds); },
            .activity = [this](const std::string& activity) { draw(activity); },
            .tell =
                [this](const std::string& line) {
                    clear();
                    tell_user(line);
                },
            .warn =
                [this](const std::string& message) {
                    clear();
                    warn(message);
                }};
}

void Progress::update(const experiment::Status& status) {
    status_ = status;
    updated_ = os::now();
    follow_up_.clear();
    if (std::exchange(started_, true) && !on_terminal_ && status.tally.blocks > 0) {
        std::fprintf(stderr, "%s\n", describe(status, 0).c_str());
    }
}

void Progress::begin_follow_up(size_t done, size_t rounds) {
    follow_up_ = fmt::format("follow-up {}/{} on the suspects", done + 1, rounds);
    if (!on_terminal_) std::fprintf(stderr, "%s\n", follow_up_.c_str());
}

void Progress::draw(const std::string& activity) {
    // Drawing makes the terminal work while a command is timed, so it is rare when the commands are short.
    constexpr double least_pause = 0.1;
    const bool short_blocks = status_.tally.blocks > 0 && status_.tally.block_seconds < 1;
    if (!on_terminal_ || (short_blocks && os::now() - last_drawn_ < least_pause)) return;
    last_drawn_ = os::now();
    winsize terminal{};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal);
    const std::string stage = follow_up_.empty() ? describe(status_, last_drawn_ - updated_) : follow_up_;
    const std::string line = printable(stage + ": " + activity);
    std::fputs(fmt::format("\r{:.{}}\033[K", line, terminal.ws_col > 1 ? terminal.ws_col - 1 : 79).c_str(), stderr);
    drawn_ = true;
}

void Progress::clear() {
    if (std::exchange(drawn_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace perfgap::cli
