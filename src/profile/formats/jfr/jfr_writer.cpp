#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/error.h"
#include "profile/formats/jfr/jfr_chunk.h"
#include "profile/formats/jfr/jfr_output.h"
#include "profile/formats/writers.h"
#include "profile/views/filter.h"
#include "profile/views/tally.h"

namespace perfgap::profile {
namespace {

// One chunk, whose ticks are nanoseconds. Keys start at 1, as 0 means null.
class JfrWriter {
public:
    JfrWriter(const Profile& profile, TimeRange span) : profile_(profile), range_(span) {}

    std::string write(std::vector<std::string>& warnings) {
        add_setting(jfr::setting_event, "writer", "perfgap");
        // `wall` comes last, and has to: Pyroscope carries its number of samples over to later events.
        for (const auto& [event, samples] : profile_.samples) {
            if (!add_events(event, samples))
                warnings.push_back(fmt::format("JFR has no form for '{}' samples; they were left out", event));
        }
        const size_t pools_offset = jfr::header_bytes + events_.bytes.size();
        events_.event(pools());
        const size_t metadata_offset = jfr::header_bytes + events_.bytes.size();
        events_.bytes += jfr::describe_types().bytes;

        std::string header(jfr::magic);
        const auto add_fixed = [&](uint64_t value, int width) {
            while (width-- > 0) header += static_cast<char>(value >> (8 * width));
        };
        add_fixed(0x00020000, 4);  // version 2.0
        for (const uint64_t value :
             std::initializer_list<uint64_t>{jfr::header_bytes + events_.bytes.size(), pools_offset, metadata_offset,
                                             static_cast<uint64_t>(range_.begin + profile_.epoch.value_or(0)),
                                             ticks(range_.end), 0, 1'000'000'000}) {
            add_fixed(value, 8);
        }
        add_fixed(1, 4);  // numbers are compressed
        return header + events_.bytes;
    }

private:
    uint64_t ticks(int64_t time) const { return std::max(time, range_.begin) - range_.begin; }

    // Starts an event with what all have. JFR dates a span by its start.
    jfr::Output begin(jfr::TypeId type, const Sample& sample, std::optional<double> duration = {}) {
        jfr::Output body;
        const int64_t length = std::llround(duration.value_or(0) * 1e9);
        body.number(type).number(ticks(std::max(sample.time, length) - length));
        if (duration) body.number(length);
        stacks_.insert(sample.stack);
        return body.number(index_of(sample.thread) + 1).number(index_of(sample.stack) + 1);
    }

    void add_setting(jfr::TypeId type, const char* name, std::string_view value) {
        events_.event(jfr::Output().number(jfr::setting_event).number(0).number(type).text(name).text(value));
    }

    // JFR gives all samples the same weight, which is a setting.
    void add_period(jfr::TypeId type, const char* name, const std::string& event, const SampleTally& total) {
        if (unit_of(profile_, event) != Unit::seconds || total.samples == 0) return;
        add_setting(type, name, fmt::format("{:.0f} ns", total.weight / static_cast<double>(total.samples) * 1e9));
    }

    void add_executions(const std::string& event, Samples samples, const SampleTally& total) {
        constexpr int64_t most_events = 100'000'000;
        if (total.samples > most_events)
            throw Error("JFR needs an event for each sample, and {} are past the limit of 100 million", total.samples);
        add_period(jfr::execution_event, "period", event, total);
        // Periods in cycles differ a millionfold, so there the events are dealt out by weight.
        const bool by_weight = unit_of(profile_, event) != Unit::seconds && total.weight > 0;
        double due = 0.5;
        int64_t left = total.samples;
        for (const Sample& sample : samples) {
            due += by_weight ? sample.weight / total.weight * static_cast<double>(total.samples) : sample.count;
            const jfr::Output one = jfr::Output().event(begin(jfr::execution_event, sample).number(1));
            for (; due >= 1 && left > 0; --due, --left) events_.bytes += one.bytes;
        }
    }

    // As the JDK does where it throttles them: an event for each sample, and the count of all.
    void add_exception_total(int64_t time, double count) {
        events_.event(jfr::Output().number(jfr::exception_total_event).number(ticks(time)).number(std::llround(count)));
    }

    bool add_events(const std::string& event, Samples samples) {
        const SampleTally total = tally_of(samples);
        if (event == events::cpu) {
            add_executions(event, samples, total);
            return true;
        }
        if (event == events::exception) {
            add_exception_total(range_.begin, 0);
            add_exception_total(range_.end, total.weight);
        }
        if (event == events::wall) add_period(jfr::wall_event, "wall", event, total);
        for (const Sample& sample : samples) {
            if (event == events::wall) {
                events_.event(begin(jfr::wall_event, sample).number(0).number(sample.count));
            } else if (event == events::alloc) {
                events_.event(begin(jfr::allocation_event, sample)
                                  .number(class_key(profile_.names[sample.type]))
                                  .number(std::llround(sample.weight)));
            } else if (event == events::lock) {
                events_.event(
                    begin(jfr::monitor_event, sample, sample.weight).number(class_key(profile_.names[sample.type])));
            } else if (event == events::exception) {
                events_.event(begin(jfr::exception_event, sample)
                                  .number(class_key(profile_.names[sample.type]))
                                  .real(static_cast<float>(sample.weight)));
            } else {
                return false;
            }
        }
        return true;
    }

    uint64_t symbol_key(std::string_view text) { return index_of(symbols_.intern(text)) + 1; }
    uint64_t class_key(std::string_view name) { return index_of(classes_.intern(name)) + 1; }

    uint64_t frame_type_key(const Frame& frame) {
        constexpr std::array types{"Java", "Interpreted", "JIT compiled", "Inlined",
                                   "Stub", "C++",         "Kernel"};  // by FrameKind
        return index_of(frame_types_.intern(is_ruby(frame.kind) ? module_of_ruby(frame) : types[index_of(frame.kind)]));
    }

    // A method for each frame. Native code goes as async-profiler writes it, with its library for a class, and Ruby's
    // likewise with its source file.
    void add_methods(jfr::Output& out) {
        out.number(jfr::method_type).number(profile_.frames.size());
        for (size_t i = 0; i < profile_.frames.size(); ++i) {
            const Frame& frame = profile_.frames[i];
            const std::string_view symbol = profile_.names[frame.symbol];
            const size_t dot = is_java(frame.kind) ? symbol.rfind('.') : std::string_view::npos;
            const std::string_view owner =
                dot == std::string_view::npos ? std::string_view(profile_.names[frame.library]) : symbol.substr(0, dot);
            out.number(i + 1)
                .number(class_key(owner))
                .number(symbol_key(symbol.substr(dot + 1)))
                .number(symbol_key("()V"))
                .number(0)
                .byte(0);
        }
    }

    void add_traces(jfr::Output& out) {
        std::vector<uint64_t> types(profile_.frames.size());
        std::ranges::transform(profile_.frames, types.begin(),
                               [&](const Frame& frame) { return frame_type_key(frame); });
        out.number(jfr::trace_type).number(stacks_.size());
        for (const StackId leaf : stacks_) {
            jfr::Output frames;
            size_t depth = 0;
            for (StackId stack = leaf; stack != StackId::empty; stack = profile_.node(stack).caller, ++depth) {
                const FrameId id = profile_.node(stack).frame;
                frames.number(index_of(id) + 1).number(profile_.frame(id).line).number(0).number(types[index_of(id)]);
            }
            out.number(index_of(leaf) + 1).byte(0).number(depth).bytes += frames.bytes;
        }
    }

    jfr::Output pools() {
        jfr::Output out;
        out.number(1).number(0).number(0).number(0).byte(1);  // type, time, duration, no earlier pools, flush
        out.number(profile_.frames.empty() ? 4 : 7);
        out.number(jfr::state_type).number(1).number(1).text("STATE_RUNNABLE");
        out.number(jfr::thread_type).number(profile_.threads.size());
        for (size_t i = 0; i < profile_.threads.size(); ++i) {
            const std::string& name = profile_.names[profile_.threads[i].name];
            out.number(i + 1).text(name).number(profile_.threads[i].tid).text(name).number(i + 1);
        }
        if (!profile_.frames.empty()) {
            add_methods(out);
            add_traces(out);
            out.number(jfr::frame_type_type).number(frame_types_.size() - 1);
            for (size_t i = 1; i < frame_types_.size(); ++i) out.number(i).text(frame_types_[static_cast<NameId>(i)]);
        }
        out.number(jfr::class_type).number(classes_.size());
        for (size_t i = 0; i < classes_.size(); ++i)
            out.number(i + 1).number(0).number(symbol_key(classes_[static_cast<NameId>(i)])).number(0).number(0);
        out.number(jfr::symbol_type).number(symbols_.size());
        for (size_t i = 0; i < symbols_.size(); ++i) out.number(i + 1).text(symbols_[static_cast<NameId>(i)]);
        return out;
    }

    const Profile& profile_;
    TimeRange range_;
    jfr::Output events_;
    std::set<StackId> stacks_{StackId::empty};
    Names symbols_, classes_, frame_types_;
};

}  // namespace

std::string write_jfr(const Profile& profile, std::vector<std::string>& warnings, std::optional<TimeRange> span) {
    return JfrWriter(profile, span ? *span : time_span(profile)).write(warnings);
}

}  // namespace perfgap::profile
