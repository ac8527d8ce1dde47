#include <numeric>

#include "base/units.h"
#include "profile/formats/builder.h"
#include "profile/formats/call_graph.h"
#include "profile/formats/foreign.h"
#include "profile/formats/numbered_stacks.h"
#include "profile/formats/selection.h"

namespace perfgap::profile {
namespace {

int64_t stackprof_count(double count) {
    return static_cast<int64_t>(whole_below(count, UINT32_MAX, "a number of samples"));
}

// In `raw`, each run of equal samples is the depth, the frames from the outermost, and the count. `raw_lines` is alike.
struct StackprofRuns {
    struct Repeat {
        uint32_t stack, count;
    };
    NumberedStacks stacks;
    std::vector<Repeat> runs;
    size_t left = 0;  // of the run's numbers

    void take(double number) {
        if (left == 0) {
            left = whole_below(number, 1 << 20, "the depth of a stack") + 1;
        } else if (--left > 0) {
            stacks.push(number);
        } else {
            runs.push_back({stacks.take_stack(), static_cast<uint32_t>(stackprof_count(number))});
        }
    }
};

class StackprofReader {
public:
    Profile read(std::string_view bytes) {
        (bytes.starts_with(marshal_signature) ? select_from_marshal : select_from_json)(bytes, selection());
        if (mode_.empty() || std::isnan(samples_)) throw Error("it lacks `mode` or `samples`");
        choose_measure();
        for (uint32_t i = 0; i < methods_.size(); ++i) {
            Method& method = methods_[i];
            method.frame = builder_.ruby_frame(method.name, method.file, line_number(method.line));
            std::erase_if(method.lines, [](const Method::Line& line) { return !(line.self >= 1); });
            for (Method::Line& line : method.lines) line.frame = frame_at(method, line.number);
            method.next_turn();
            by_address_[method.address] = i;
        }
        if (raw_.left > 0) throw Error("its last stack is not whole");
        raw_.runs.empty() ? add_guessed_stacks() : add_raw_stacks();
        // A thread that has no Ruby frame yet gives a sample too.
        if (const int64_t rest = stackprof_count(samples_) - added_; rest > 0) add(StackId::empty, rest, first_time());
        warn_of_missing_time();
        return with_collections(builder_.finish());
    }

private:
    struct Method {
        struct Line {
            double number = 0, self = 0, given = 0;
            FrameId frame{};
        };
        uint64_t address = 0;
        std::string name, file;
        double line = 0, self = 0, total = 0;
        std::vector<std::pair<uint64_t, double>> callees;
        std::vector<Line> lines;
        FrameId frame{};  // at its first line
        size_t turn = 0;  // the line that gets the next samples
        int64_t turn_left = 0;

        // The line that is furthest behind gets a fiftieth of its samples.
        void next_turn() {
            const auto next = std::ranges::min_element(lines, {}, [](const Line& one) { return one.given / one.self; });
            if (next == lines.end()) return;
            turn = next - lines.begin();
            turn_left = stackprof_count(std::min(next->self - next->given, std::ceil(next->self / 50)));
        }
    };

    static uint64_t address_of(double number) { return whole_below(number, size_t{1} << 62, "the id of a frame"); }
    static double number_of_key(std::string_view key) { return parse_number(key).value_or(no_number); }

    Selection selection() {
        Selection root;
        root["mode"].into(mode_);
        root["interval"].into(interval_);
        root["samples"].into(samples_);
        root["missed_samples"].into(missed_);
        root["raw/*"].on_number = [&](double number) { raw_.take(number); };
        root["raw_lines/*"].on_number = [&](double number) { raw_lines_.take(number); };
        root["raw_sample_timestamps"].into(times_);
        root["raw_timestamp_deltas"].into(gaps_);
        Selection& frame = root["frames/*"];
        frame.on_open = [&](auto key) { methods_.push_back({.address = address_of(number_of_key(key))}); };
        frame["name"].on_text = [&](auto text) { methods_.back().name = text; };
        frame["file"].on_text = [&](auto text) { methods_.back().file = text; };
        frame["line"].on_number = [&](double line) { methods_.back().line = line; };
        frame["samples"].on_number = [&](double count) { methods_.back().self = count; };
        frame["total_samples"].on_number = [&](double count) { methods_.back().total = count; };
        Selection& edge = frame["edges/*"];
        edge.on_open = [&](auto key) { methods_.back().callees.emplace_back(address_of(number_of_key(key)), 0); };
        edge.on_number = [&](double count) { methods_.back().callees.back().second = count; };
        // Its total and then its own samples, or in old versions the latter alone.
        Selection& line = frame["lines/*"];
        line.on_open = [&](auto key) { methods_.back().lines.push_back({number_of_key(key)}); };
        line.on_number = line["*"].on_number = [&](double count) { methods_.back().lines.back().self = count; };
        return root;
    }

    void choose_measure() {
        const bool is_time = mode_ == events::cpu || mode_ == events::wall;
        if (!is_time && mode_ != "object" && mode_ != "custom") throw Error("its mode is not one of stackprof's");
        if (mode_ != "custom" && (!(interval_ >= 1) || interval_ >= 1e9)) throw_out_of_range(interval_, "the interval");
        event_ = mode_ == "object" ? objects_event : mode_;
        weight_ = is_time ? interval_ / 1e6 : (mode_ == "object" ? interval_ : 1);
        builder_.profile.main_event = event_;
        builder_.profile.units[event_] = is_time ? Unit::seconds : Unit::number;
        builder_.profile.samples[event_];
        resolution_ = event_ == objects_event ? resolution_of_objects : 1;
        counts_all_ = event_ == objects_event && interval_ == 1;
        nearby_.emplace(builder_, event_, resolution_);
        if (!times_.empty()) return;
        times_.resize(gaps_.size());
        std::partial_sum(gaps_.begin(), gaps_.end(), times_.begin());
    }

    uint32_t method_at(uint64_t address) const {
        const auto found = by_address_.find(address);
        if (found == by_address_.end()) throw Error("it lacks the frame {}", address);
        return found->second;
    }

    FrameId frame_at(const Method& method, double line) {
        Frame frame = builder_.profile.frame(method.frame);
        if (frame.kind == FrameKind::ruby && line_number(line) > 0) frame.line = line_number(line);
        return builder_.frame(frame);
    }

    int64_t first_time() const { return times_.empty() ? 0 : time_of_seconds(times_.front() / 1e6); }

    void add(StackId stack, int64_t count, int64_t time) {
        const auto samples = static_cast<double>(count);
        nearby_->add({.time = time, .weight = samples * weight_, .stack = stack, .chance = counts_all_ ? 1.0 : 0.0},
                     samples);
        added_ += count;
    }

    // Stacks without lines get the innermost from the method's counts by line, which are dealt out in turn.
    void add_by_line(StackId caller, Method& method, int64_t count, int64_t time) {
        while (count > 0 && method.turn_left > 0) {
            Method::Line& line = method.lines[method.turn];
            const int64_t part = std::min(count, method.turn_left);
            add(builder_.call(caller, line.frame), part, time);
            line.given += static_cast<double>(part);
            count -= part;
            method.turn_left -= part;
            if (method.turn_left == 0) method.next_turn();
        }
        if (count > 0) add(builder_.call(caller, method.frame), count, time);
    }

    // `lines` is the stack of its lines, or 0 if they are unknown.
    StackId stack_of(uint32_t stack, uint32_t lines) {
        std::vector<std::pair<uint32_t, uint32_t>> unknown;
        StackId known = StackId::empty;
        for (; stack != 0; stack = raw_.stacks.caller(stack), lines = raw_lines_.stacks.caller(lines)) {
            if (const auto found = stacks_.find(uint64_t{stack} << 32 | lines); found != stacks_.end()) {
                known = found->second;
                break;
            }
            unknown.emplace_back(stack, lines);
        }
        for (; !unknown.empty(); unknown.pop_back()) {
            std::tie(stack, lines) = unknown.back();
            known = builder_.call(known, frame_at(innermost(stack), lines == 0 ? 0 : raw_lines_.stacks.number(lines)));
            stacks_[uint64_t{stack} << 32 | lines] = known;
        }
        return known;
    }

    Method& innermost(uint32_t stack) { return methods_[method_at(address_of(raw_.stacks.number(stack)))]; }

    // How many of the next samples can share a time, and that time.
    std::pair<int64_t, int64_t> next_at_once(int64_t most) const {
        if (static_cast<size_t>(added_ + most) > times_.size()) return {most, first_time()};
        const double time = times_[added_], end = time + static_cast<double>(resolution_) / 1e3;
        int64_t count = 1;
        while (count < most && times_[added_ + count] < end) ++count;
        return {count, time_of_seconds(time / 1e6)};
    }

    void add_raw_stacks() {
        const bool has_lines = raw_lines_.runs.size() == raw_.runs.size();
        for (size_t i = 0; i < raw_.runs.size(); ++i) {
            const uint32_t stack = raw_.runs[i].stack;
            for (int64_t left = raw_.runs[i].count; left > 0;) {
                const auto [count, time] = next_at_once(left);
                if (has_lines || stack == 0) {
                    add(stack_of(stack, has_lines ? raw_lines_.runs[i].stack : 0), count, time);
                } else {
                    add_by_line(stack_of(raw_.stacks.caller(stack), 0), innermost(stack), count, time);
                }
                left -= count;
            }
        }
    }

    void add_guessed_stacks() {
        std::vector<GraphFunction> graph(methods_.size());
        for (uint32_t i = 0; i < methods_.size(); ++i) {
            graph[i].self = stackprof_count(methods_[i].self);
            graph[i].total = stackprof_count(methods_[i].total);
            for (const auto& [callee, count] : methods_[i].callees)
                graph[method_at(callee)].callers.push_back({i, stackprof_count(count)});
        }
        for (const auto& [functions, count] : guess_stacks(std::move(graph))) {
            StackId stack = StackId::empty;
            for (size_t i = functions.size() - 1; i > 0; --i)
                stack = builder_.call(stack, methods_[functions[i]].frame);
            add_by_line(stack, methods_[functions.front()], count, 0);
        }
        if (added_ == 0) return;
        builder_.profile.warnings.emplace_back(
            "the profile has no stacks. Each method's own and total samples are stackprof's, but the paths between "
            "methods are guessed from its counts of calls; for the real ones, run stackprof with `raw: true`");
    }

    void warn_of_missing_time() {
        std::vector<std::string>& warnings = builder_.profile.warnings;
        if (unit_of(builder_.profile, event_) != Unit::seconds) return;
        if (missed_ > 0.05 * (missed_ + samples_)) {
            warnings.push_back(fmt::format("stackprof missed {} of its samples, whose time is left out",
                                           format_percent(missed_ / (missed_ + samples_))));
        }
        // The kernel looks at the timer of CPU time only once a tick.
        std::erase_if(gaps_, [&](double gap) { return std::isnan(gap) || gap == interval_; });  // made up for GC
        if (event_ != events::cpu || gaps_.size() < 20) return;
        const auto short_gap = gaps_.begin() + std::ssize(gaps_) / 4;
        std::ranges::nth_element(gaps_, short_gap);
        if (*short_gap < 1.5 * interval_) return;
        warnings.push_back(fmt::format(
            "each sample counts as the interval of {}, but most came {} or more apart. If that is the kernel's tick, "
            "times are too low and only shares are right; run stackprof with `interval: 10000`",
            format_seconds(weight_), format_seconds(*short_gap / 1e6)));
    }

    // stackprof gives a collection a stack of its own.
    Profile with_collections(Profile profile) const {
        const NameId gc = profile.names.intern(modules::gc), root = profile.names.intern("(garbage collection)");
        const auto is_root = [&](StackId stack) {
            return stack != StackId::empty && profile.frame(profile.node(stack).frame).symbol == root;
        };
        for (Sample& sample : profile.samples[event_]) {
            if (is_root(sample.stack) || is_root(profile.node(sample.stack).caller)) sample.module = gc;
        }
        return profile;
    }

    Builder builder_{"ruby"};
    std::string mode_, event_;
    double interval_ = no_number, samples_ = no_number, missed_ = 0, weight_ = 0;
    StackprofRuns raw_, raw_lines_;
    std::vector<double> times_, gaps_;  // in microseconds
    std::vector<Method> methods_;
    tsl::robin_map<uint64_t, uint32_t, NumberHash> by_address_;
    tsl::robin_map<uint64_t, StackId, NumberHash> stacks_;  // by the stacks of frames and of lines
    std::optional<NearbySamples> nearby_;
    int64_t resolution_ = 1, added_ = 0;
    bool counts_all_ = false;
};

}  // namespace

bool is_stackprof(std::string_view start) {
    if (!start.starts_with(marshal_signature)) return has_json_key(start, "missed_samples|total_samples");
    return start.find("missed_samples") != std::string_view::npos;
}

Profile read_stackprof(const Input& input) {
    return naming_errors(input.name(), "stackprof", [&] { return StackprofReader().read(input.bytes()); });
}

}  // namespace perfgap::profile
