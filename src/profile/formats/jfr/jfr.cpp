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

    using WantedTypes = tsl::robin_map<uint64_t, EventType, NumberHash>;

    static WantedTypes wanted_of(const jfr::Metadata& metadata) {
        WantedTypes wanted;
        for (const jfr::Type& type : metadata.types()) {
            if (const Handler handler = handler_for(type.name)) wanted.emplace(type.id, EventType{&type, handler});
        }
        return wanted;
    }

    EventReader(const jfr::Chunk& chunk, Builder& builder, jfr::Findings& findings, jfr::Constants& constants)
        : chunk_(chunk), builder_(builder), findings_(findings), constants_(constants) {}

    void read(const WantedTypes& wanted) {
        chunk_.for_each_event([&](uint64_t type_id, jfr::Stream stream) {
            const auto found = wanted.find(type_id);
            if (found == wanted.end()) return;
            current_ = &found->second;
            (this->*current_->handler)(jfr::Record(chunk_, *current_->type, stream));
        });
    }

private:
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
            {"JavaMonitorWait", &EventReader::monitor_wait},
            {"ThreadSleep", &EventReader::sleep},
            {"SocketRead", &EventReader::io},
            {"SocketWrite", &EventReader::io},
            {"FileRead", &EventReader::io},
            {"FileWrite", &EventReader::io},
            {"FileForce", &EventReader::io},
            {"GCPhasePause", &EventReader::collector_pause},
            {"GarbageCollection", &EventReader::collection},
            {"ExecuteVMOperation", &EventReader::vm_operation},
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
    int64_t end_of(const jfr::Record& event) const {
        const uint64_t end = event.at(current_->time).number() + event.number("duration");
        const int64_t begin = time_of(event);
        return std::clamp(chunk_.nanoseconds(end), begin, std::max(begin, builder_.profile.span->end - 1));
    }
    Sample sample_of(const jfr::Record& event, double weight, std::string_view class_field = {}) {
        return {.time = time_of(event),
                .weight = std::isfinite(weight) ? std::max(weight, 0.0) : 0,
                .thread = constants_.thread(event.at(current_->thread)),
                .address = jfr::Constants::key_in(event.at(current_->stack)),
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
        sample.time = end_of(event);
        return sample;
    }
    // Once they are many, there is room for all of the chunk's events, so that they are not copied again and again.
    void keep(std::vector<Sample>& samples, const Sample& sample) const {
        constexpr size_t many = 1 << 15;
        if (samples.size() == samples.capacity() && samples.size() >= many)
            reserve_large(samples, samples.size() + std::max(chunk_.event_count(), 3 * samples.size()));
        append_large(samples, sample);
        constants_.note_last_of(samples);
    }
    void add(std::string_view event, const Sample& sample) {
        keep(builder_.profile.samples[std::string(event)], sample);
    }

    void execution(const jfr::Record& event) {
        const jfr::ThreadState state = constants_.state(event.at(current_->state));
        if (current_->has_weight) return keep(findings_.datadog_cpu, periods_of(event, "weight"));
        keep(state == jfr::ThreadState::by_default
                 ? findings_.by_default
                 : (state == jfr::ThreadState::sleeping ? findings_.asleep : findings_.runnable),
             sample_of(event, 1));
    }
    void cpu_time(const jfr::Record& event) {
        keep(findings_.cpu_time, sample_of(event, chunk_.seconds(event.number("samplingPeriod"))));
    }
    void cpu_time_lost(const jfr::Record& event) {
        builder_.profile.processes.front().lost_samples += event.number("lostSamples");
    }
    void wall_clock(const jfr::Record& event) {
        const jfr::ThreadState state = constants_.state(event.at(current_->state));
        keep(state == jfr::ThreadState::runnable || state == jfr::ThreadState::by_default ? findings_.wall_runnable
                                                                                          : findings_.wall_asleep,
             periods_of(event, event.has("samples") ? "samples" : "weight"));
    }
    void native_method(const jfr::Record& event) { add("native", sample_of(event, 1)); }

    void in_new_tlab(const jfr::Record& event) {
        keep(findings_.in_new_tlab, object_of(event, event.real("tlabSize"), event.real("allocationSize")));
    }
    void outside_tlab(const jfr::Record& event) {
        keep(findings_.outside_tlab, object_of(event, event.real("allocationSize"), event.real("allocationSize")));
    }
    void allocation_sample(const jfr::Record& event) {
        keep(findings_.allocation_samples, object_of(event, event.real("weight"), 0));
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
        keep(event.has("age") ? findings_.datadog_live : findings_.datadog_alloc, sample);
    }
    void live_object(const jfr::Record& event) {
        keep(findings_.live, object_of(event, event.real("allocationSize"), event.real("allocationSize")));
    }
    void old_object(const jfr::Record& event) {
        Sample sample = object_of(event, event.real("objectSize"), event.real("objectSize"));
        sample.type = constants_.class_name(event.record("object").find("type"));
        keep(findings_.live, sample);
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
    void monitor_wait(const jfr::Record& event) { add(events::wait, wait_of(event, "monitorClass")); }
    void sleep(const jfr::Record& event) { add(events::sleep, wait_of(event, {})); }
    void io(const jfr::Record& event) { add(events::io, wait_of(event, {})); }

    void add_pause(const jfr::Record& event, bool is_collection, std::string_view cause_field) {
        builder_.profile.pauses.push_back({.begin = time_of(event),
                                           .end = end_of(event),
                                           .is_collection = is_collection,
                                           .cause = builder_.name(event.text(cause_field))});
    }
    void collector_pause(const jfr::Record& event) {
        findings_.pauses_without_cause.emplace(event.number("gcId"), builder_.profile.pauses.size());
        add_pause(event, true, "name");
    }
    // It follows its pauses.
    void collection(const jfr::Record& event) {
        while (const auto pause = findings_.pauses_without_cause.extract(event.number("gcId")))
            builder_.profile.pauses[pause.mapped()].cause = builder_.name(event.text("cause"));
    }
    void vm_operation(const jfr::Record& event) {
        if (event.number("safepoint") != 0) add_pause(event, false, "operation");
    }

    // Only perfgap's have a weight.
    void exception(const jfr::Record& event) {
        Sample sample = sample_of(event, current_->has_weight ? event.real("weight") : 1, "thrownClass");
        sample.objects = sample.weight;
        keep(findings_.exceptions, sample);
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
        keep(findings_.datadog_exceptions, sample);
    }
    void datadog_exception_total(const jfr::Record& event) {
        findings_.datadog_thrown[builder_.name(event.text("type"))] += static_cast<double>(event.number("count"));
    }
    void compilation(const jfr::Record& event) {
        Sample sample = wait_of(event, {});
        constants_.give_method_alone(sample, event.record("method"));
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

// A collector's pause is also reported as the operation of the VM in which it ran. The rest end up in order.
void drop_operations_that_collect(std::vector<Pause>& pauses) {
    std::ranges::sort(pauses, {}, [](const Pause& pause) { return std::pair(pause.end, !pause.is_collection); });
    const auto is_around = [](const Pause& earlier, const Pause& later) {
        return earlier.is_collection && !later.is_collection && later.begin <= earlier.begin;
    };
    std::vector<Pause> kept;
    for (const Pause& pause : pauses) {
        if (kept.empty() || !is_around(kept.back(), pause)) kept.push_back(pause);
    }
    pauses = std::move(kept);
}

// What can be read of a chunk without those before it.
struct PreparedChunk {
    PreparedChunk(std::string_view bytes, const Input& input, Lines lines, jfr::RecentMetadata& metadata)
        : chunk(bytes, &metadata) {
        try {
            batches = jfr::read_traces(chunk, input, lines);
        } catch (const jfr::Damage& found) {
            damage = found;  // its time still counts
        }
    }

    jfr::Chunk chunk;
    std::vector<StackBatch> batches;
    std::optional<jfr::Damage> damage;
};

// Where the next chunks start, as far as their headers tell. They are so few that all may be in memory at once.
std::vector<size_t> next_chunks(std::string_view bytes) {
    constexpr size_t most_bytes = 8 << 20;
    std::vector<size_t> offsets{0};
    for (size_t offset = jfr::Chunk::size_of(bytes); offset < std::min(bytes.size(), most_bytes);) {
        const size_t end = offset + jfr::Chunk::size_of(bytes.substr(offset));
        if (end <= most_bytes) offsets.push_back(offset);
        offset = end;
    }
    return offsets;
}

// Builds the tree of each chunk's stacks while it reads the events, each with a builder of its own.
class JfrReader {
public:
    std::vector<std::string>& warnings() { return events_.profile.warnings; }

    void read(const PreparedChunk& prepared) {
        const jfr::Chunk& chunk = prepared.chunk;
        const TimeRange before = events_.profile.span.value_or(TimeRange{chunk.start(), chunk.end()});
        events_.profile.span = {std::min(before.begin, chunk.start()), std::max(before.end, chunk.end())};
        events_.profile.epoch = 0;
        std::optional<jfr::Damage> damage = prepared.damage;
        if (damage) throw jfr::Damage(*damage);
        jfr::Constants constants(chunk, events_);
        if (std::exchange(metadata_, chunk.metadata()) != chunk.metadata())
            wanted_ = EventReader::wanted_of(*metadata_);
        std::vector<StackId> traces;
        parallel_for(2, [&](size_t part) {
            if (part == 0) {
                for (const StackBatch& batch : prepared.batches) batch.insert_into(stacks_, traces);
                return;
            }
            try {
                EventReader(chunk, events_, findings_, constants).read(wanted_);
            } catch (const jfr::Damage& found) {
                damage = found;  // the samples before it still get their stacks
            }
        });
        missing_stacks_ += constants.give_stacks(traces, stacks_);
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
        // It has no frames of its own, so these keep their ids.
        events_.absorb_frames(stacks_.profile);
        profile.stacks = std::move(stacks_.profile.stacks);
        jfr::drop_repeated_errors(profile);
        drop_operations_that_collect(profile.pauses);
        return events_.finish();
    }

private:
    Builder stacks_{""};
    alignas(64) Builder events_{"java"};
    jfr::Findings findings_;
    std::shared_ptr<const jfr::Metadata> metadata_;  // of the last chunk
    EventReader::WantedTypes wanted_;
    size_t missing_stacks_ = 0;
};

}  // namespace

bool is_jfr(std::string_view start) { return start.starts_with(jfr::magic); }

Profile read_jfr(const Input& input, Lines lines) {
    JfrReader reader;
    jfr::RecentMetadata metadata;
    std::vector<std::string>& warnings = reader.warnings();
    for (std::string_view rest = input.bytes(); !rest.empty();) {
        const auto offset = [&] { return rest.begin() - input.bytes().begin(); };
        const std::string_view all = rest;
        const std::vector<size_t> starts = next_chunks(all);
        try {
            parallel_then_in_order(starts.size(), starts.size(), [&](size_t i) -> std::function<void()> {
                const std::string_view bytes = all.substr(starts[i]);
                if (is_jfr(bytes)) check_jfr_version(bytes, input.name());
                return [&, prepared = std::make_shared<PreparedChunk>(bytes, input, lines, metadata)] {
                    reader.read(*prepared);
                    if (!prepared->chunk.complete())
                        warnings.push_back(
                            fmt::format("the recording is cut short in the chunk at offset {}", offset()));
                    rest.remove_prefix(prepared->chunk.size());
                };
            });
            input.done_with({all.begin(), rest.begin()});
        } catch (const jfr::Damage& damage) {
            const std::string cause =
                fmt::format("cut short or corrupt at offset {}: {}", damage.place - input.bytes().data(), damage.cause);
            if (offset() == 0) throw Error("{} is {}", input.name(), cause);
            const size_t next = std::min(rest.find(jfr::magic, 1), rest.size());
            if (warnings.size() >= 100)
                throw Error("{} has over 100 damaged chunks; the last is {}", input.name(), cause);
            warnings.push_back(fmt::format("events in {} bytes are lost, as the recording is {}", next, cause));
            rest.remove_prefix(next);
            input.done_with({all.begin(), rest.begin()});
        }
    }
    return reader.finish();
}

}  // namespace perfgap::profile
