#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "base/error.h"
#include "base/hash.h"
#include "base/large_vectors.h"
#include "base/parallel.h"
#include "profile/formats/foreign.h"
#include "profile/formats/jfr/jfr_constants.h"
#include "profile/formats/jfr/jfr_totals.h"

namespace perfgap::profile {
namespace {

// Reads the events of one chunk.
class EventReader {
public:
    EventReader(const jfr::Chunk& chunk, Builder& builder, jfr::Findings& findings, jfr::Constants& constants)
        : chunk_(chunk), builder_(builder), findings_(findings), constants_(constants) {}

    void read() {
        tsl::robin_map<uint64_t, EventType, NumberHash> wanted;
        for (const jfr::Type& type : chunk_.types()) {
            if (const Handler handler = handler_for(type.name)) wanted.emplace(type.id, EventType{&type, handler});
        }
        chunk_.for_each_event([&](uint64_t type_id, jfr::Stream stream) {
            const auto found = wanted.find(type_id);
            if (found == wanted.end()) return;
            current_ = &found->second;
            (this->*current_->handler)(jfr::Record(chunk_, *current_->type, stream));
        });
    }

private:
    using Handler = void (EventReader::*)(const jfr::Record&);

    // With the fields that are read so often that it pays to look them up once.
    struct EventType {
        const jfr::Type* type;
        Handler handler;
        size_t time = type->index_of("startTime"), stack = type->index_of("stackTrace"),
               state = type->index_of("state");
        size_t thread = type->index_of(type->has("sampledThread") ? "sampledThread" : "eventThread");
        bool has_weight = type->has("weight");
    };

    static std::string_view short_name(std::string_view type) { return type.substr(type.rfind('.') + 1); }

    static Handler handler_for(std::string_view type) {
        static const std::map<std::string_view, Handler> handlers{
            {"ExecutionSample", &EventReader::execution},
            {"CPUTimeSample", &EventReader::cpu_time},
            {"CPUTimeSamplesLost", &EventReader::cpu_time_lost},
            {"WallClockSample", &EventReader::wall_clock},
            {"MethodSample", &EventReader::wall_clock},
            {"NativeMethodSample", &EventReader::native_method},
            {"ObjectAllocationInNewTLAB", &EventReader::in_new_tlab},
            {"ObjectAllocationOutsideTLAB", &EventReader::outside_tlab},
            {"ObjectAllocationSample", &EventReader::allocation_sample},
            {"ObjectSample", &EventReader::weighted_object},
            {"HeapLiveObject", &EventReader::weighted_object},
            {"LiveObject", &EventReader::live_object},
            {"OldObjectSample", &EventReader::old_object},
            {"JavaMonitorEnter", &EventReader::monitor},
            {"ThreadPark", &EventReader::park},
            {"JavaExceptionThrow", &EventReader::exception},
            {"ExceptionStatistics", &EventReader::exception_total},
            {"ExceptionSample", &EventReader::datadog_exception},
            {"ExceptionCount", &EventReader::datadog_exception_total},
            {"ThreadAllocationStatistics", &EventReader::allocation_total},
            {"ThreadStart", &EventReader::thread_start},
            {"ActiveRecording", &EventReader::recording},
            {"Malloc", &EventReader::native_allocation},
            {"Compilation", &EventReader::compilation},
            {"ActiveSetting", &EventReader::setting},
            {"DatadogProfilerConfig", &EventReader::datadog_settings},
            {"JVMInformation", &EventReader::jvm}};
        const bool is_known_maker = std::ranges::any_of(std::array{"jdk.", "com.oracle.jdk.", "profiler.", "datadog."},
                                                        [&](const char* maker) { return type.starts_with(maker); });
        const auto found = handlers.find(short_name(type));
        return is_known_maker && found != handlers.end() ? found->second : nullptr;
    }

    // A wait may have begun before the recording.
    int64_t time_of(const jfr::Record& event) const {
        return std::max(chunk_.nanoseconds(event.at(current_->time).number()), builder_.profile.span->begin);
    }
    Sample sample_of(const jfr::Record& event, double weight, std::string_view class_field = {}) {
        return {.time = time_of(event),
                .weight = std::isfinite(weight) ? std::max(weight, 0.0) : 0,
                .thread = constants_.thread(event.at(current_->thread)),
                .stack = constants_.stack(event.at(current_->stack)),
                .type = class_field.empty() ? NameId::empty : constants_.class_name(event.find(class_field))};
    }
    Sample periods_of(const jfr::Record& event, std::string_view count_field) {
        const auto count = static_cast<uint32_t>(std::clamp<uint64_t>(event.number(count_field), 1, UINT32_MAX));
        Sample sample = sample_of(event, count);
        sample.count = count;
        return sample;
    }
    Sample object_of(const jfr::Record& event, double weight, double size) {
        Sample sample = sample_of(event, weight, "objectClass");
        sample.objects = std::isfinite(size) ? size : 0;
        return sample;
    }
    // Every one above some threshold is recorded.
    // JFR dates a wait by its start, and a profile by its end.
    Sample wait_of(const jfr::Record& event, std::string_view class_field) {
        Sample sample = sample_of(event, chunk_.seconds(event.number("duration")), class_field);
        sample.objects = sample.chance = 1;
        const uint64_t end = event.at(current_->time).number() + event.number("duration");
        sample.time =
            std::clamp(chunk_.nanoseconds(end), sample.time, std::max(sample.time, builder_.profile.span->end - 1));
        return sample;
    }
    void add(std::string_view event, const Sample& sample) {
        append_large(builder_.profile.samples[std::string(event)], sample);
    }

    void execution(const jfr::Record& event) {
        const std::string_view state = constants_.state_name(event.at(current_->state));
        if (current_->has_weight) return append_large(findings_.datadog_cpu, periods_of(event, "weight"));
        append_large(state == "STATE_DEFAULT" ? findings_.by_default
                                              : (state == "STATE_SLEEPING" ? findings_.asleep : findings_.runnable),
                     sample_of(event, 1));
    }
    void cpu_time(const jfr::Record& event) {
        append_large(findings_.cpu_time, sample_of(event, chunk_.seconds(event.number("samplingPeriod"))));
    }
    void cpu_time_lost(const jfr::Record& event) {
        builder_.profile.processes.front().lost_samples += event.number("lostSamples");
    }
    void wall_clock(const jfr::Record& event) {
        const std::string_view state = constants_.state_name(event.at(current_->state));
        append_large(
            state.ends_with("RUNNABLE") || state == "STATE_DEFAULT" ? findings_.wall_runnable : findings_.wall_asleep,
            periods_of(event, event.has("samples") ? "samples" : "weight"));
    }
    void native_method(const jfr::Record& event) { add("native", sample_of(event, 1)); }

    void in_new_tlab(const jfr::Record& event) {
        append_large(findings_.in_new_tlab, object_of(event, event.real("tlabSize"), event.real("allocationSize")));
    }
    void outside_tlab(const jfr::Record& event) {
        append_large(findings_.outside_tlab,
                     object_of(event, event.real("allocationSize"), event.real("allocationSize")));
    }
    void allocation_sample(const jfr::Record& event) {
        append_large(findings_.allocation_samples, object_of(event, event.real("weight"), 0));
    }
    void allocation_total(const jfr::Record& event) {
        const jfr::Record thread = event.record("thread");
        const auto tid = static_cast<int64_t>(thread.number("osThreadId"));
        findings_.allocated[time_of(event)][tid] = static_cast<double>(event.number("allocated"));
        if (thread.record("group").text("name") == "CarrierThreads") findings_.carrier_threads.insert(tid);
    }
    void thread_start(const jfr::Record& event) {
        findings_.started_threads.insert(static_cast<int64_t>(event.record("thread").number("osThreadId")));
    }
    // Datadog's weight is the number of objects.
    void weighted_object(const jfr::Record& event) {
        const Sample sample = object_of(event, event.real("size") * event.real("weight"), event.real("size"));
        append_large(event.has("age") ? findings_.datadog_live : findings_.datadog_alloc, sample);
    }
    void live_object(const jfr::Record& event) {
        append_large(findings_.live, object_of(event, event.real("allocationSize"), event.real("allocationSize")));
    }
    void old_object(const jfr::Record& event) {
        Sample sample = object_of(event, event.real("objectSize"), event.real("objectSize"));
        sample.type = constants_.class_name(event.record("object").find("type"));
        append_large(findings_.live, sample);
    }
    void native_allocation(const jfr::Record& event) { add("malloc", sample_of(event, event.real("size"))); }

    void monitor(const jfr::Record& event) { add(events::lock, wait_of(event, "monitorClass")); }
    // Most parked threads wait for work, not for a lock.
    void park(const jfr::Record& event) {
        const Sample sample = wait_of(event, "parkedClass");
        const std::string& blocker = builder_.profile.names[sample.type];
        const bool is_lock =
            blocker.find("Lock") != std::string::npos || blocker.starts_with("java.util.concurrent.Semaphore");
        add(is_lock ? events::lock : events::park, sample);
    }
    // Only perfgap's have a weight.
    void exception(const jfr::Record& event) {
        Sample sample = sample_of(event, current_->has_weight ? event.real("weight") : 1, "thrownClass");
        sample.objects = sample.weight;
        append_large(findings_.exceptions, sample);
    }
    void exception_total(const jfr::Record& event) {
        findings_.throwables[time_of(event)] = static_cast<double>(event.number("throwables"));
    }
    // The JVM begins to count exceptions with its first recording.
    void recording(const jfr::Record& event) {
        const int64_t begin = builder_.profile.span->begin;
        if (event.number("id") == 1 && event.real("recordingStart") * 1e6 > static_cast<double>(begin) - 1e9)
            findings_.throwables.try_emplace(begin - 1, 0);
    }
    void datadog_exception(const jfr::Record& event) {
        Sample sample = sample_of(event, 1);
        sample.type = builder_.name(event.text("type"));
        append_large(findings_.datadog_exceptions, sample);
    }
    void datadog_exception_total(const jfr::Record& event) {
        findings_.datadog_thrown[builder_.name(event.text("type"))] += static_cast<double>(event.number("count"));
    }
    void compilation(const jfr::Record& event) {
        Sample sample = wait_of(event, {});
        sample.stack = constants_.method_alone(event.record("method"));
        add("compile", sample);
    }

    // The first value holds: when a recording ends, its settings are switched off.
    void setting(const jfr::Record& event) {
        const jfr::Type* subject = chunk_.type(event.number("id"));
        const std::string name = event.text("name"), value = event.text("value");
        if (name == "throttle" && subject != nullptr && value != "off") {
            findings_.settings.try_emplace(fmt::format("{}#throttle", short_name(subject->name)), value);
        } else if (name != "period") {
            findings_.settings.try_emplace(name, value);
        } else if (subject != nullptr && value.find_first_of("123456789") != std::string::npos) {
            const std::string key = fmt::format("{}#period", short_name(subject->name));
            findings_.settings.try_emplace(key, value);
            findings_.periods[key].try_emplace(time_of(event), value);
        }
    }
    void datadog_settings(const jfr::Record& event) {
        for (const char* name : {"cpuInterval", "wallInterval"})
            findings_.settings[name] = fmt::format("{} ms", event.number(name));
    }
    void jvm(const jfr::Record& event) {
        Process& process = builder_.profile.processes.front();
        process.pid = static_cast<int64_t>(event.number("pid"));
        process.runtime.name = event.text("jvmName");
    }

    const jfr::Chunk& chunk_;
    Builder& builder_;
    jfr::Findings& findings_;
    jfr::Constants& constants_;
    const EventType* current_ = nullptr;
};

void check_jfr_version(std::string_view bytes, const std::string& file) {
    if (bytes.size() < 8) return;
    const int major = static_cast<uint8_t>(bytes[5]), minor = static_cast<uint8_t>(bytes[7]);
    if (major == 0)
        throw Error("{} has the JFR format {}.{} of Oracle JDK 7 and 8, which perfgap does not read", file, major,
                    minor);
    if (major > 2)
        throw Error("{} has the JFR format {}.{}, which is newer than this perfgap knows", file, major, minor);
}

// Builds the tree of each chunk's stacks while it reads the events, each with a builder of its own.
class JfrReader {
public:
    JfrReader(const Input& input, Lines lines) : input_(input), lines_(lines) {}

    std::vector<std::string>& warnings() { return events_.profile.warnings; }

    void read(const jfr::Chunk& chunk) {
        const TimeRange before = events_.profile.span.value_or(TimeRange{chunk.start(), chunk.end()});
        events_.profile.span = {std::min(before.begin, chunk.start()), std::max(before.end, chunk.end())};
        events_.profile.epoch = 0;
        const std::vector<StackBatch> batches = jfr::read_traces(chunk, input_, lines_);
        jfr::Constants constants(chunk, events_, stack_by_ticket_.size());
        std::vector<StackId> traces;
        std::optional<jfr::Damage> damage;
        parallel_for(2, [&](size_t part) {
            if (part == 0) {
                for (const StackBatch& batch : batches) batch.insert_into(stacks_, traces);
                return;
            }
            try {
                EventReader(chunk, events_, findings_, constants).read();
            } catch (const jfr::Damage& found) {
                damage = found;  // the samples before it still get their stacks
            }
        });
        constants.redeem(traces, stacks_, stack_by_ticket_);
        missing_stacks_ += constants.missing_stacks();
        if (damage) throw jfr::Damage(*damage);
    }

    Profile finish() {
        Profile& profile = events_.profile;
        if (missing_stacks_ > 0) {
            warnings().push_back(
                fmt::format("{} stacks are not in the file, and their samples have none", missing_stacks_));
        }
        if (const uint64_t lost = profile.processes.front().lost_samples; lost > 0)
            warnings().push_back(fmt::format("the JVM lost {} samples of CPU time, so its totals are too low", lost));
        settle_weights(std::move(findings_), profile);
        for (auto& [event, samples] : profile.samples) {
            for (Sample& sample : samples) sample.stack = stack_by_ticket_[index_of(sample.stack)];
        }
        // It has no frames of its own, so these keep their ids.
        events_.absorb_frames(stacks_.profile);
        profile.stacks = std::move(stacks_.profile.stacks);
        jfr::drop_repeated_errors(profile);
        return events_.finish();
    }

private:
    const Input& input_;
    Lines lines_;
    Builder stacks_{""};
    alignas(64) Builder events_{"java"};
    jfr::Findings findings_;
    std::vector<StackId> stack_by_ticket_{StackId::empty};
    size_t missing_stacks_ = 0;
};

}  // namespace

bool is_jfr(std::string_view start) { return start.starts_with(jfr::magic); }

Profile read_jfr(const Input& input, Lines lines) {
    JfrReader reader(input, lines);
    std::vector<std::string>& warnings = reader.warnings();
    for (std::string_view rest = input.bytes(); !rest.empty();) {
        const size_t offset = rest.begin() - input.bytes().begin();
        try {
            if (is_jfr(rest)) check_jfr_version(rest, input.name());
            const jfr::Chunk chunk(rest);
            reader.read(chunk);
            if (!chunk.complete())
                warnings.push_back(fmt::format("the recording is cut short in the chunk at offset {}", offset));
            input.done_with(rest.substr(0, chunk.size()));
            rest.remove_prefix(chunk.size());
        } catch (const jfr::Damage& damage) {
            const std::string cause =
                fmt::format("cut short or corrupt at offset {}: {}", damage.place - input.bytes().data(), damage.cause);
            if (offset == 0) throw Error("{} is {}", input.name(), cause);
            const size_t next = std::min(rest.find(jfr::magic, 1), rest.size());
            if (warnings.size() >= 100)
                throw Error("{} has over 100 damaged chunks; the last is {}", input.name(), cause);
            warnings.push_back(fmt::format("events in {} bytes are lost, as the recording is {}", next, cause));
            rest.remove_prefix(next);
        }
    }
    return reader.finish();
}

}  // namespace perfgap::profile
