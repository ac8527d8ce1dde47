#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.h"
#include "base/lines.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/formats/builder.h"
#include "profile/formats/foreign.h"
#include "profile/formats/frame_names.h"
#include "profile/formats/sample_counts.h"

namespace perfgap::profile {
namespace {

constexpr double largest_collapsed_count = 1e13;

// Takes whole lines of at least that many bytes from the front.
std::string_view take_lines(std::string_view& text, size_t bytes) {
    const std::string_view taken = text.substr(0, std::min(text.find('\n', bytes), text.size()) + 1);
    text.remove_prefix(taken.size());
    return taken;
}

struct CollapsedLine {
    std::string_view stack;
    double count = 0;
};

std::optional<CollapsedLine> parse_collapsed_line(std::string_view line) {
    line = trim(line);
    const size_t blank = line.find_last_of(" \t");
    if (blank == std::string_view::npos || line.starts_with("# ") || line.starts_with("// ")) return std::nullopt;
    const auto count = parse_number(line.substr(blank + 1));
    if (!count || *count < 0) return std::nullopt;
    return CollapsedLine{trim(line.substr(0, blank)), *count};
}

// difffolded.pl writes "STACK BEFORE AFTER". Where frames themselves end in numbers, so do their callers.
bool has_two_counts(std::string_view start) {
    static const RE2 numbered_caller(R"(\s\d+;)");
    size_t with_two = 0, with_one = 0;
    for_each_line(start, [&](std::string_view line, size_t) {
        const auto parsed = parse_collapsed_line(line);
        if (parsed) ++(parse_collapsed_line(parsed->stack) ? with_two : with_one);
    });
    return with_two > 10 * with_one && !RE2::PartialMatch({start.data(), start.size()}, numbered_caller);
}

// Aligned so that the threads do not write to one cache line.
class alignas(64) CollapsedReader {
public:
    Builder builder{"profile"};
    bool of_jvm = false;
    // Lines are numbered from the start of this reader's share.
    size_t lines = 0, skipped = 0, first_skipped = 0, first_too_large = 0;

    void read(std::string_view share, const Input& input) {
        constexpr size_t block_bytes = 8 << 20;
        while (!share.empty()) {
            const std::string_view block = take_lines(share, block_bytes);
            for_each_line(block, [&](std::string_view line, size_t) { read_line(line); });
            input.done_with(block);
        }
    }

private:
    void read_line(std::string_view line) {
        ++lines;
        const auto parsed = parse_collapsed_line(line);
        if (!parsed) {
            if (!trim(line).empty() && skipped++ == 0) first_skipped = lines;
        } else if (parsed->count <= largest_collapsed_count) {
            add(*parsed);
        } else if (first_too_large == 0) {
            first_too_large = lines;
        }
    }

    // Neighbouring lines mostly start alike, and the frames they share are not looked up again.
    void add(const CollapsedLine& line) {
        const size_t shared = common_length(line.stack, previous_);
        while (!path_.empty() && path_.back().end >= shared) path_.pop_back();
        if (path_.empty()) thread_ = {};
        for (size_t begin = path_.empty() ? 0 : path_.back().end + 1; begin < line.stack.size();
             begin = path_.back().end + 1) {
            const std::string_view text = line.stack.substr(begin, line.stack.find(';', begin) - begin);
            StackId stack = path_.empty() ? StackId::empty : path_.back().stack;
            if (!text.empty() && !(path_.empty() && take_thread(text))) stack = builder.call(stack, frame_of(text));
            path_.push_back({begin + text.size(), stack});
        }
        previous_ = line.stack;
        if (line.count == 0 || path_.empty()) return;
        builder.add_merged(events::cpu, {.weight = line.count, .thread = thread_, .stack = path_.back().stack},
                           line.count);
    }

    struct Step {
        size_t end;  // in the line
        StackId stack;
    };

    static size_t common_length(std::string_view a, std::string_view b) {
        constexpr size_t block = 64;
        const size_t most = std::min(a.size(), b.size());
        size_t length = 0;
        while (length + block <= most && std::memcmp(a.data() + length, b.data() + length, block) == 0) length += block;
        while (length < most && a[length] == b[length]) ++length;
        return length;
    }

    bool take_thread(std::string_view text) {
        static const RE2 thread(R"(\[(?:(.*) )?tid=(\d+)\])");
        std::string name;
        int64_t tid = 0;
        if (!text.starts_with('[') || !RE2::FullMatch(std::string(text), thread, &name, &tid)) return false;
        thread_ = builder.thread(name, tid);
        return true;
    }

    FrameId frame_of(std::string_view text) {
        const size_t known = index_of(spellings_.intern(text));
        if (known < frames_.size()) return frames_[known];
        constexpr std::string_view marks = "j1i0k";
        constexpr std::array kinds{FrameKind::compiled, FrameKind::compiled, FrameKind::inlined, FrameKind::interpreted,
                                   FrameKind::kernel};
        const bool has_mark = text.size() > 4 && text.substr(text.size() - 4, 2) == "_[" && text.ends_with(']');
        const size_t mark = has_mark ? marks.find(text[text.size() - 2]) : std::string_view::npos;
        if (mark != std::string_view::npos) text.remove_suffix(4);
        const bool is_marked = mark != std::string_view::npos;
        Frame frame = frame_spelled(text, is_marked ? is_java(kinds[mark]) : of_jvm, builder);
        if (is_marked) frame.kind = kinds[mark];
        return frames_.emplace_back(builder.frame(frame));
    }

    Names spellings_;
    std::vector<FrameId> frames_{FrameId{}};  // by spelling
    std::vector<Step> path_;
    std::string_view previous_;
    ThreadId thread_{};
};

}  // namespace

bool is_collapsed(std::string_view start) {
    size_t stacks = 0, nested = 0, others = 0;
    for_each_line(start, [&](std::string_view line, size_t) {
        const auto parsed = parse_collapsed_line(line);
        stacks += parsed ? 1 : 0;
        nested += parsed && parsed->stack.find(';') != std::string_view::npos ? 1 : 0;
        others += parsed || trim(line).empty() || line.starts_with('#') ? 0 : 1;
    });
    return stacks > 0 && stacks >= others * (nested > 0 ? 0.2 : 4);
}

Profile read_collapsed(const Input& input) {
    std::string_view rest = input.bytes();
    const std::string_view start = rest.substr(0, 1 << 18);
    if (has_two_counts(start.substr(0, start.size() < rest.size() ? start.rfind('\n') : start.size()))) {
        throw Error(
            "{} has two counts on each line, as difffolded.pl writes them; give `perfgap diff` the two files that it "
            "was made from",
            input.name());
    }
    // Each share needs a tree of its own, so there are only a few.
    std::vector<std::string_view> shares(std::min({rest.size() / (1 << 20) + 1, usable_cpus(), size_t{4}}));
    for (std::string_view& share : shares) share = take_lines(rest, input.bytes().size() / shares.size());
    std::vector<CollapsedReader> readers(shares.size());
    for (CollapsedReader& reader : readers) reader.of_jvm = shows_jvm(start);
    parallel_for(shares.size(), [&](size_t i) { readers[i].read(shares[i], input); });

    Builder& builder = readers.front().builder;
    size_t lines_before = 0;
    for (const CollapsedReader& reader : readers) {
        if (reader.first_too_large > 0) {
            throw Error("{}, line {}: the count is past the limit of 10^13", input.name(),
                        lines_before + reader.first_too_large);
        }
        if (&reader.builder != &builder) builder.absorb(reader.builder.profile);
        builder.skip_line(lines_before + reader.first_skipped, reader.skipped);
        lines_before += reader.lines;
    }
    builder.profile.units.emplace(events::cpu, Unit::number);
    recount_samples(builder.profile, std::string(events::cpu));
    return builder.finish();
}

}  // namespace perfgap::profile
