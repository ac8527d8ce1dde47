#include "sampler/memory/mappings.h"

#include <algorithm>
#include <charconv>

#include "sampler/system.h"

namespace perfgap::sampler {
namespace {

std::string_view take_word(std::string_view& line) {
    const std::string_view word = line.substr(0, line.find(' '));
    line.remove_prefix(std::min(line.find_first_not_of(' ', word.size()), line.size()));
    return word;
}

uint64_t number_in(std::string_view text, int base) {
    uint64_t number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number, base);
    return number;
}

std::optional<int64_t> bytes_after(std::string_view text, std::string_view label) {
    const size_t found = text.find(label);
    if (found == std::string_view::npos) return std::nullopt;
    const size_t digits = std::min(text.find_first_not_of(" \t", found + label.size()), text.size());
    return static_cast<int64_t>(number_in(text.substr(digits), 10)) * 1024;
}

Mapping::Backing backing_named(std::string_view name) {
    using enum Mapping::Backing;
    if (name.empty() || name.starts_with("[anon:")) return anonymous;
    if (name == "[heap]") return program_break;
    if (name == "[stack]") return first_stack;
    return name.starts_with("/memfd:java_heap") ? java_heap_file : file;
}

// "7f10-7f20 rw-p 00000000 00:00 0    name"
Mapping mapping_in(std::string_view line) {
    const std::string_view range = take_word(line), rights = take_word(line), offset = take_word(line);
    take_word(line);
    take_word(line);
    return {.range = {number_in(range, 16), number_in(range.substr(range.find('-') + 1), 16)},
            .offset = number_in(offset, 16),
            .backing = backing_named(line),
            .is_accessible = !rights.starts_with("---"),
            .is_writable = rights.find('w') != std::string_view::npos,
            .is_executable = rights.find('x') != std::string_view::npos};
}

}  // namespace

std::vector<Mapping> read_mappings() {
    const std::string text = whole_text("/proc/self/maps");
    std::vector<Mapping> mappings;
    for (size_t begin = 0, end = 0; (end = text.find('\n', begin)) != std::string::npos; begin = end + 1) {
        Mapping mapping = mapping_in(std::string_view(text).substr(begin, end - begin));
        // The list is read in pieces, between which mappings merge.
        if (!mappings.empty()) mapping.range.low = std::max(mapping.range.low, mappings.back().range.high);
        if (mapping.range.low < mapping.range.high) mappings.push_back(mapping);
    }
    return mappings;
}

std::optional<ResidentTotals> read_resident_totals() {
    const std::string status = whole_text("/proc/self/status");
    if (const auto anonymous = bytes_after(status, "\nRssAnon:")) {
        return ResidentTotals{*anonymous, bytes_after(status, "\nRssFile:").value_or(0),
                              bytes_after(status, "\nRssShmem:").value_or(0)};
    }
    return std::nullopt;
}

int64_t resident_bytes(AddressRange range) {
    const auto page = static_cast<uintptr_t>(getpagesize());
    std::array<unsigned char, 4096> states;
    int64_t pages = 0;
    for (uintptr_t at = range.low & ~(page - 1); at < range.high; at += states.size() * page) {
        const size_t count = std::min(states.size(), (range.high - at) / page);
        if (mincore(reinterpret_cast<void*>(at), count * page, states.data()) != 0) continue;
        for (size_t i = 0; i < count; ++i) pages += states[i] & 1;
    }
    return pages * static_cast<int64_t>(page);
}

int64_t read_shared_bytes() {
    const std::string sums = whole_text("/proc/self/smaps_rollup");
    return bytes_after(sums, "\nShared_Clean:").value_or(0) + bytes_after(sums, "\nShared_Dirty:").value_or(0);
}

// The head of a thread's list of robust mutexes lies in its control block, which is at the top of its stack.
std::vector<uintptr_t> read_stack_tops() {
    const auto page = static_cast<uintptr_t>(getpagesize());
    std::vector<uintptr_t> tops;
    for (const pid_t tid : all_threads()) {
        uintptr_t head = 0;
        size_t size = 0;
        if (syscall(SYS_get_robust_list, tid, &head, &size) == 0 && head != 0) tops.push_back((head | (page - 1)) + 1);
    }
    std::ranges::sort(tops);
    return tops;
}

}  // namespace perfgap::sampler
