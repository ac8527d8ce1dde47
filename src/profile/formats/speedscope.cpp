#include <re2/re2.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "profile/formats/builder.h"
#include "profile/formats/foreign.h"
#include "profile/formats/frame_names.h"
#include "profile/formats/numbered_stacks.h"
#include "profile/formats/sample_counts.h"
#include "profile/formats/selection.h"
#include "profile/formats/speedscope_kinds.h"

namespace perfgap::profile {
namespace {

struct SpeedscopeFrame {
    std::string name, file, kind;
    double line = 0;
};

// One of a file's profiles, which is mostly a thread.
struct SpeedscopeTrack {
    struct Event {
        double at = no_number, frame = no_number;
        char type = 0;
    };
    std::string type, name, unit;
    double end = no_number;
    NumberedStacks stacks;
    std::vector<uint32_t> samples;  // their stacks
    std::vector<double> weights, counts;
    std::vector<Event> events;
};

// Seconds to the unit; 0 if it is no time.
double speedscope_seconds(std::string_view unit) {
    static const std::map<std::string_view, double> units{{"nanoseconds", 1e-9},  {"microseconds", 1e-6},
                                                          {"milliseconds", 1e-3}, {"seconds", 1},
                                                          {"bytes", 0},           {"none", 0}};
    const auto found = units.find(unit);
    if (found == units.end()) throw Error("there is no unit '{}'", printable(unit.substr(0, 40)));
    return found->second;
}

// The weight of one sample where the writer has added equal ones up; 0 if each entry is one sample.
double weight_of_one_sample(const SpeedscopeTrack& track) {
    if (track.unit == "none") return 1;  // until all are seen
    double least = std::numeric_limits<double>::infinity();
    for (const double weight : track.weights) least = weight > 0 ? std::min(least, weight) : least;
    if (!(least * speedscope_seconds(track.unit) >= 1e-5)) return 0;
    const auto is_multiple = [&](double weight) {
        return std::abs(weight / least - std::round(weight / least)) < 1e-3;
    };
    return std::ranges::all_of(track.weights, is_multiple) ? least : 0;
}

class SpeedscopeReader {
public:
    Profile read(std::string_view text) {
        select_from_json(text, selection());
        end_track();
        if (tracks_.empty()) throw Error("it has no profiles");
        for (const SpeedscopeFrame& frame : frames_) frame_ids_.push_back(frame_of(frame));
        for (SpeedscopeTrack& track : tracks_) {
            if (track.type != "sampled" && track.type != "evented")
                throw Error("a profile is neither sampled nor evented");
            begin_track(track);
            track.type == "sampled" ? add_samples(track) : add_events(track);
        }
        for (const auto& [event, unit] : builder_.profile.units) {
            if (unit == Unit::number && exporter_ != "perfgap") recount_samples(builder_.profile, event);
        }
        return builder_.finish();
    }

private:
    Selection selection() {
        Selection root;
        root["exporter"].into(exporter_);
        Selection& frame = root["shared/frames/*"];
        frame.on_open = [&](auto) { frames_.emplace_back(); };
        frame["name"].on_text = [&](auto text) { frames_.back().name = text; };
        frame["file"].on_text = [&](auto text) { frames_.back().file = text; };
        frame["kind"].on_text = [&](auto text) { frames_.back().kind = text; };
        frame["line"].on_number = [&](double line) { frames_.back().line = line; };
        Selection& track = root["profiles/*"];
        track.on_open = [&](auto) {
            end_track();
            in_track_ = true;
        };
        track["type"].into(open_.type);
        track["name"].into(open_.name);
        track["unit"].into(open_.unit);
        track["endValue"].into(open_.end);
        track["weights"].into(open_.weights);
        track["counts"].into(open_.counts);
        track["samples/*"].on_open = [&](auto) {
            end_sample();
            open_.samples.push_back(0);
        };
        track["samples/*/*"].on_number = [&](double index) { open_.stacks.push(index); };
        Selection& event = track["events/*"];
        event.on_open = [&](auto) { append_large(open_.events, {}); };
        event["type"].on_text = [&](auto text) { open_.events.back().type = text.size() == 1 ? text[0] : '\0'; };
        event["at"].on_number = [&](double at) { open_.events.back().at = at; };
        event["frame"].on_number = [&](double index) { open_.events.back().frame = index; };
        return root;
    }

    void end_sample() {
        if (!open_.samples.empty()) open_.samples.back() = open_.stacks.take_stack();
    }

    void end_track() {
        end_sample();
        if (in_track_) tracks_.push_back(std::exchange(open_, {}));
    }

    bool is_from_rbspy() const { return exporter_.starts_with("rbspy"); }

    FrameId frame_of(const SpeedscopeFrame& frame) {
        static const RE2 ruby_file(R"(\.(rb|ru|rake|gemspec|erb|haml|slim|jbuilder)$|^<(internal:|cfunc>))");
        const uint32_t line = line_number(frame.line);
        const std::string_view name = frame.name, file = std::string_view(frame.file).substr(frame.file.rfind('/') + 1);
        if (const auto* kind = std::ranges::find(speedscope_kinds, frame.kind); kind != speedscope_kinds.end())
            return builder_.frame(name, static_cast<FrameKind>(kind - speedscope_kinds.begin()), frame.file, line);
        if (is_from_rbspy() || RE2::PartialMatch(frame.file, ruby_file))
            return builder_.ruby_frame(name, frame.file, line);
        const bool of_jvm = file.ends_with(".java") || file.ends_with(".kt") || file.ends_with(".scala");
        if (!file.empty() && !of_jvm) return builder_.frame(name, FrameKind::native, file, line);
        Frame spelled = frame_spelled(name, of_jvm, builder_);
        spelled.line = std::max(spelled.line, line);
        return builder_.frame(spelled);
    }

    // The format does not say what was measured. perfgap names its profile by the event, and rbspy samples waits too.
    void begin_track(const SpeedscopeTrack& track) {
        const double seconds = speedscope_seconds(track.unit);
        const Unit unit = seconds > 0 ? Unit::seconds : (track.unit == "bytes" ? Unit::bytes : Unit::number);
        const bool is_ours = exporter_ == "perfgap";
        const bool has_waits = seconds > 0 && (track.type == "evented" || is_from_rbspy());
        event_ = unit == Unit::bytes ? events::alloc : (has_waits ? events::wall : events::cpu);
        if (is_ours && !track.name.empty()) event_ = track.name;
        Profile& profile = builder_.profile;
        if (profile.units.emplace(event_, unit).first->second != unit) profile.units[event_ += "-" + track.unit] = unit;
        if (profile.main_event.empty()) profile.main_event = event_;
        profile.samples[event_];
        scale_ = seconds > 0 ? seconds : 1;

        static const RE2 process(R"((?:^Process|^rbspy profile - pid) (\d+))");
        int64_t pid = 0;
        const ProcessId owner =
            RE2::PartialMatch(track.name, process, &pid) ? builder_.process("profile", pid) : ProcessId{};
        thread_ = is_ours ? ThreadId{} : builder_.thread(track.name, 0, owner);
    }

    FrameId frame_at(double index) const { return item_at(frame_ids_, index, "the number of a frame"); }

    Sample sample_of(StackId stack, double weight, double seconds) const {
        if (!(weight >= 0) || weight >= 1e18) throw_out_of_range(weight, "a weight");
        return {.time = time_of_seconds(seconds), .weight = weight * scale_, .thread = thread_, .stack = stack};
    }

    void add_samples(SpeedscopeTrack& track) {
        const size_t samples = track.samples.size();
        // With several processes, rbspy gives each the gaps between the samples of all of them.
        if (is_from_rbspy() && track.weights.size() > samples && samples > 0) {
            const size_t most = std::ranges::max_element(tracks_, {}, [](const auto& one) {
                                    return one.samples.size();
                                })->samples.size();
            track.weights.assign(samples,
                                 std::reduce(track.weights.begin(), track.weights.end()) / static_cast<double>(most));
        }
        if (track.weights.size() != samples)
            throw Error("it has {} samples and {} weights", samples, track.weights.size());
        const double one_sample = is_from_rbspy() ? 0 : weight_of_one_sample(track);
        std::vector<StackId> stacks{StackId::empty};
        for (uint32_t i = 1; i < track.stacks.size(); ++i) {
            stacks.push_back(builder_.call(stacks[track.stacks.caller(i)], frame_at(track.stacks.number(i))));
        }
        // Samples of unequal weights stay apart, as their spread tells how far sums can be trusted.
        NearbySamples nearby(builder_, event_, one_sample > 0 && track.unit != "none" ? 1 : 0);
        double elapsed = 0;
        for (size_t i = 0; i < samples; ++i) {
            const double weight = track.weights[i];
            // rbspy's first sample has no gap before it, and still counts.
            if (weight == 0 && !is_from_rbspy() && track.counts.empty()) continue;
            // Others leave out idle samples or sort them, so that their order tells no time.
            if (is_from_rbspy()) elapsed += weight * scale_;
            const double count =
                track.counts.size() == samples ? track.counts[i] : (one_sample > 0 ? weight / one_sample : 1);
            const Sample sample = sample_of(stacks[track.samples[i]], weight, elapsed);
            if (!(count >= 0)) throw_out_of_range(count, "a number of samples");
            nearby.add(sample, count);
        }
    }

    // Each stretch between two events is one sample.
    void add_events(const SpeedscopeTrack& track) {
        std::vector<std::pair<double, StackId>> open;  // the frame's number, and the stack that ends in it
        const double seconds = speedscope_seconds(track.unit);
        double now = -std::numeric_limits<double>::infinity();
        const auto move_to = [&](double at) {
            if (!(at >= now)) throw Error("its events are not in order of time");
            if (!open.empty() && at > now)
                builder_.add_merged(event_, sample_of(open.back().second, at - now, now * seconds), 1);
            now = at;
        };
        for (const auto& [at, frame, type] : track.events) {
            move_to(at);
            if (type == 'O') {
                const StackId caller = open.empty() ? StackId::empty : open.back().second;
                open.emplace_back(frame, builder_.call(caller, frame_at(frame)));
            } else if (type == 'C' && !open.empty() && open.back().first == frame) {
                open.pop_back();
            } else {
                throw Error("the event at {} neither opens a frame nor closes the innermost", at);
            }
        }
        if (open.empty()) return;
        builder_.profile.warnings.emplace_back("frames that were never closed count until the profile's end");
        if (track.end > now) move_to(track.end);
    }

    Builder builder_{"profile"};
    std::string exporter_;
    std::vector<SpeedscopeFrame> frames_;
    std::vector<FrameId> frame_ids_;
    std::vector<SpeedscopeTrack> tracks_;
    SpeedscopeTrack open_;  // the one that is being parsed
    bool in_track_ = false;
    // Of the track that is being added.
    std::string event_;
    ThreadId thread_{};
    double scale_ = 1;
};

}  // namespace

bool is_speedscope(std::string_view start) {
    return has_json_key(start, R"(shared"\s*:\s*\{\s*"frames|startValue|endValue)") ||
           (has_json_key(start, R"(\$schema)") && start.find("speedscope") != std::string_view::npos) ||
           (has_json_key(start, "profiles") && has_json_key(start, "samples|events"));
}

Profile read_speedscope(const Input& input) {
    return naming_errors(input.name(), "speedscope", [&] { return SpeedscopeReader().read(input.bytes()); });
}

}  // namespace perfgap::profile
