#include "os/continuous/continuous_recording.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/units.h"
#include "os/agent.h"

namespace perfgap::os {
namespace {

constexpr double shortest_part_seconds = 0.5;
constexpr uint64_t least_disk_limit = 256 << 10, least_backlog = 16 << 20, most_backlog = 64 << 20;
// A process that has not moved on by then has ended, or else its chunks are added to the finished file.
constexpr double patience_seconds = 10;

Rotation checked_rules(Rotation rules) {
    if (rules.seconds != 0 && rules.seconds < shortest_part_seconds) {
        throw UsageError("the time between files must be at least {}", format_seconds(shortest_part_seconds));
    }
    if (rules.disk_limit < least_disk_limit) {
        throw UsageError("the disk limit must be at least {}", format_bytes(least_disk_limit));
    }
    if (rules.file_bytes > rules.disk_limit / 2) {
        throw UsageError("the disk limit, {}, must leave room for two files; raise --disk-limit",
                         format_bytes(static_cast<double>(rules.disk_limit)));
    }
    if (rules.file_bytes == 0) rules.file_bytes = rules.disk_limit / 10;
    return rules;
}

}  // namespace

ContinuousRecording::ContinuousRecording(const Path& name, const Rotation& rules)
    : rules_(checked_rules(rules)), files_(name, rules_.disk_limit) {
    open_[current_];
}

void ContinuousRecording::take_from(const Descriptor& spool) {
    spool_.emplace(spool, std::clamp(rules_.disk_limit, least_backlog, most_backlog));
}

void ContinuousRecording::collect(double time) {
    spool().take([this](auto header, std::string_view bytes) { deal(header, bytes); });
    const double age = time - current_began_.value_or(time);
    const bool is_due = rules_.seconds > 0 && age >= rules_.seconds;
    if (!current_began_) current_began_ = time;
    if (is_due || current_is_full()) {
        // Keeps to the schedule, unless it has fallen far behind.
        current_began_ = is_due && age < 1.5 * rules_.seconds ? time - age + rules_.seconds : time;
        open_[current_].superseded = time;
        open_[++current_];
        spool().begin_part(current_);
    }
    finish_abandoned(time);
}

// Damaged bytes go to the current file, whose reader then tells of them.
void ContinuousRecording::deal(std::optional<recording::ChunkHeader> header, std::string_view bytes) {
    const uint32_t number = header ? std::min(header->part, current_) : current_;
    const bool opens = header && header->sequence == 0;
    // A process that was stalled may still open a part that no other has written to.
    if (opens && !files_.has(number)) {
        files_.create(number, spool().header_of(number));
        open_[number];
    }
    files_.append(number, bytes);
    for (auto& [other, part] : open_) {
        if (header && other < number) part.writers.erase(header->process);
        if (other != number) continue;
        if (header) part.writers.insert(header->process);
        part.bytes += bytes.size();
        part.opening_bytes += opens ? bytes.size() : 0;
    }
}

// A file is not left before it holds as much that is new as it had to repeat.
bool ContinuousRecording::current_is_full() const {
    const OpenPart& part = open_.at(current_);
    const bool was_taken_away = part.opening_bytes > 0 && !files_.has(current_);
    return was_taken_away || part.bytes >= std::max(rules_.file_bytes, 2 * part.opening_bytes);
}

void ContinuousRecording::finish_abandoned(double time) {
    std::erase_if(open_, [&](const auto& entry) {
        const auto& [number, part] = entry;
        const double wait = part.writers.empty() ? sampling_switch_seconds : patience_seconds;
        if (number == current_ || time < part.superseded + wait) return false;
        files_.finish(number);
        return true;
    });
}

void ContinuousRecording::finish() {
    for (const auto& [number, part] : std::exchange(open_, {})) files_.finish(number);
}

}  // namespace perfgap::os
