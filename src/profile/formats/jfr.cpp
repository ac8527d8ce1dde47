#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "base/parallel.h"
#include "profile/formats/foreign.h"
#include "profile/formats/jfr_constants.h"
#include "profile/formats/jfr_weights.h"

namespace perfgap::profile {
namespace {

// Reads the events of one chunk.
class EventReader {
public:
    EventReader(const jfr::Chunk& chunk, Builder& builder, jfr::Findings& findings)
        : chunk_(chunk), builder_(builder), findings_(findings), constants_(chunk, builder) {}

    // Returns the number of stacks that events name and the chunk lacks.
    size_t read() {
        tsl::robin_pg_map<uint64_t, std::pair<const jfr::Type*, Handler>> wanted;
        for (const jfr::Type& type : chunk_.types()) {
            if (const Handler handler = handler_for(type.name)) wanted[type.id] = {&type, handler};
        }
        chunk_.for_each_event([&](uint64_t type_id, jfr::Stream stream) {
            const auto found = wanted.find(type_id);
            if (found != wanted.end()) (this->*found->second.second)(jfr::Record(chunk_, *found->second.first, stream));
        });
        return constants_.missing_stacks();
    }

private:
    using Handler = void (EventReader::*)(const jfr::Record&);

    static std::string_view short_name(std::string_view type) { return type.substr(type.rfind('.') + 1); }

    static Handler handler_for(std::string_view type) {
        static const std::map<std::string_view, Handler> handlers{
            {"ExecutionSample", &EventReader::execution},
            {"CPUTimeSample", &EventReader::cpu_time},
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
            {"ExceptionSample", &EventReader::exception},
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

    Sample sample_of(const jfr::Record& event, double weight, std::string_view class_field = {}) {
        return {.time = chunk_.nanoseconds(event.number("startTime")),
                .weight = std::isfinite(weight) ? std::max(weight, 0.0) : 0,
                .thread = constants_.thread(event.find(event.has("sampledThread") ? "sampledThread" : "eventThread")),
                .stack = constants_.stack(event.find("stackTrace")),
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
    Sample wait_of(const jfr::Record& event, std::string_view class_field) {
        Sample sample = sample_of(event, chunk_.seconds(event.number("duration")), class_field);
        sample.objects = sample.chance = 1;
        return sample;
    }
    void add(std::string_view event, const Sample& sample) {
        builder_.profile.samples[std::string(event)].push_back(sample);
    }

    void execution(const jfr::Record& event) {
        const std::string& state = constants_.state_name(event.find("state"));
        const bool is_datadog = event.has("weight");
        (is_datadog                  ? findings_.datadog_cpu
         : state == "STATE_DEFAULT"  ? findings_.by_default
         : state == "STATE_SLEEPING" ? findings_.asleep
                                     : findings_.runnable)
            .push_back(is_datadog ? periods_of(event, "weight") : sample_of(event, 1));
    }
    void cpu_time(const jfr::Record& event) {
        findings_.cpu_time.push_back(sample_of(event, chunk_.seconds(event.number("samplingPeriod"))));
    }
    void wall_clock(const jfr::Record& event) {
        const std::string& state = constants_.state_name(event.find("state"));
        (state.ends_with("RUNNABLE") || state == "STATE_DEFAULT" ? findings_.wall_runnable : findings_.wall_asleep)
            .push_back(periods_of(event, event.has("samples") ? "samples" : "weight"));
    }
    void native_method(const jfr::Record& event) { add("native", sample_of(event, 1)); }

    void in_new_tlab(const jfr::Record& event) {
        findings_.in_new_tlab.push_back(object_of(event, event.real("tlabSize"), event.real("allocationSize")));
    }
    void outside_tlab(const jfr::Record& event) {
        findings_.outside_tlab.push_back(object_of(event, event.real("allocationSize"), event.real("allocationSize")));
    }
    void allocation_sample(const jfr::Record& event) {
        findings_.allocation_samples.push_back(object_of(event, event.real("weight"), 0));
    }
    // Datadog's weight is the number of objects.
    void weighted_object(const jfr::Record& event) {
        const Sample sample = object_of(event, event.real("size") * event.real("weight"), event.real("size"));
        (event.has("age") ? findings_.datadog_live : findings_.datadog_alloc).push_back(sample);
    }
    void live_object(const jfr::Record& event) {
        findings_.live.push_back(object_of(event, event.real("allocationSize"), event.real("allocationSize")));
    }
    void old_object(const jfr::Record& event) {
        Sample sample = object_of(event, event.real("objectSize"), event.real("objectSize"));
        sample.type = constants_.class_name(event.record("object").find("type"));
        findings_.live.push_back(sample);
    }
    void native_allocation(const jfr::Record& event) { add("malloc", sample_of(event, event.real("size"))); }

    void monitor(const jfr::Record& event) { add(events::lock, wait_of(event, "monitorClass")); }
    // Most parked threads wait for work, not for a lock.
    void park(const jfr::Record& event) {
        const Sample sample = wait_of(event, "parkedClass");
        const std::string& blocker = builder_.profile.names[sample.type];
        const bool is_lock =
            blocker.find("Lock") != std::string::npos || blocker.starts_with("java.util.concurrent.Semaphore");
        add(is_lock ? events::lock : "park", sample);
    }
    void exception(const jfr::Record& event) {
        Sample sample = sample_of(event, 1, "thrownClass");
        if (!event.has("thrownClass")) sample.type = builder_.name(event.text("type"));
        sample.objects = 1;
        add(events::exception, sample);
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
        if (name != "period") {
            findings_.settings.try_emplace(name, value);
        } else if (subject != nullptr && value.find_first_of("123456789") != std::string::npos) {
            findings_.settings.try_emplace(fmt::format("{}#period", short_name(subject->name)), value);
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
    jfr::Constants constants_;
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

// What one thread makes of a run of chunks.
struct JfrShare {
    Builder builder{"java"};
    jfr::Findings findings;
    size_t missing_stacks = 0;

    void read(std::string_view chunks, const Input& input) {
        std::vector<std::string>& warnings = builder.profile.warnings;
        for (std::string_view rest = chunks; !rest.empty();) {
            const size_t offset = rest.begin() - input.bytes().begin();
            try {
                if (is_jfr(rest)) check_jfr_version(rest, input.name());
                const jfr::Chunk chunk(rest);
                missing_stacks += EventReader(chunk, builder, findings).read();
                if (!chunk.complete())
                    warnings.push_back(fmt::format("the recording is cut short in the chunk at offset {}", offset));
                input.done_with(rest.substr(0, chunk.size()));
                rest.remove_prefix(chunk.size());
            } catch (const jfr::Damage& damage) {
                const std::string cause = fmt::format("cut short or corrupt at offset {}: {}",
                                                      damage.place - input.bytes().data(), damage.cause);
                if (offset == 0) throw Error("{} is {}", input.name(), cause);
                const size_t next = std::min(rest.find(jfr::magic, 1), rest.size());
                if (warnings.size() >= 100)
                    throw Error("{} has over 100 damaged chunks; the last is {}", input.name(), cause);
                warnings.push_back(fmt::format("events in {} bytes are lost, as the recording is {}", next, cause));
                rest.remove_prefix(next);
            }
        }
    }

    void absorb(JfrShare later) {
        Profile& theirs = later.builder.profile;
        const auto translate = builder.absorb(theirs);
        const auto append = [&](std::vector<Sample>& to, const std::vector<Sample>& from) {
            to.reserve(to.size() + from.size());
            std::ranges::transform(from, std::back_inserter(to), std::cref(translate));
        };
        for (size_t i = 0; i < findings.lists().size(); ++i) append(*findings.lists()[i], *later.findings.lists()[i]);
        for (const auto& [event, samples] : theirs.samples) append(builder.profile.samples[event], samples);
        findings.settings.merge(later.findings.settings);
        std::ranges::move(theirs.warnings, std::back_inserter(builder.profile.warnings));
        missing_stacks += later.missing_stacks;
    }
};

// Chunks are independent. Each share needs a stack table of its own, so there are only a few.
std::vector<std::string_view> share_out_chunks(std::string_view bytes) {
    std::vector<std::string_view> shares;
    for (size_t left = std::min<size_t>(usable_cpus(), 4); left > 1; --left) {
        size_t end = 0;
        for (size_t size = 1; size > 0 && end < bytes.size() / left; end += size)
            size = jfr::stated_chunk_size(bytes.substr(end));
        if (end == 0 || end == bytes.size()) break;
        shares.push_back(bytes.substr(0, end));
        bytes.remove_prefix(end);
    }
    shares.push_back(bytes);
    return shares;
}

}  // namespace

bool is_jfr(std::string_view start) { return start.starts_with(jfr::magic); }

Profile read_jfr(const Input& input) {
    const std::vector<std::string_view> shares = share_out_chunks(input.bytes());
    std::vector<JfrShare> read(shares.size());
    parallel_for(shares.size(), [&](size_t i) { read[i].read(shares[i], input); });
    JfrShare& all = read.front();
    for (size_t i = 1; i < read.size(); ++i) all.absorb(std::move(read[i]));
    if (all.missing_stacks > 0) {
        all.builder.profile.warnings.push_back(
            fmt::format("{} stacks are not in the file, and their samples have none", all.missing_stacks));
    }
    settle_weights(std::move(all.findings), all.builder.profile);
    return all.builder.finish();
}

}  // namespace perfgap::profile
