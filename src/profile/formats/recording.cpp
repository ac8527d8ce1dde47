#include "profile/formats/recording.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>
#include <tuple>

#include "base/text.h"
#include "base/units.h"
#include "profile/child_index.h"
#include "profile/formats/chunks.h"
#include "profile/formats/lifetimes.h"
#include "profile/formats/modules.h"
#include "profile/formats/native_names.h"
#include "profile/formats/strata.h"
#include "profile/formats/waits.h"

namespace perfgap::profile {
namespace {

using recording::Record;
using recording::scramble;

static_assert(index_of(FrameKind::ruby_vm) == index_of(recording::FrameKind::ruby_vm));
static_assert(index_of(ThreadRole::profiler) == index_of(recording::ThreadRole::profiler));
static_assert(index_of(WaitKind::vm_lock) == index_of(recording::WaitKind::vm_lock));

constexpr std::string_view lost_name = "[lost]";

// From a process's own ids to what they stand for. Ids that a lost chunk defined have no value.
template <typename Value>
class Definitions {
public:
    // Each definition took at least a byte, so the ids that all tables skip come out of one budget: the file's size.
    void continue_at(uint64_t id, size_t& skippable) {
        if (id < values_.size() || id - values_.size() > skippable) throw Error("id {} is out of order", id);
        skippable -= id - values_.size();
        values_.resize(id);
    }
    void add(Value value) { values_.emplace_back(value); }
    uint64_t next_id() const { return values_.size(); }
    std::optional<Value> find(uint64_t id) const { return id < values_.size() ? values_[id] : std::nullopt; }

private:
    std::vector<std::optional<Value>> values_{Value{}};  // id 0 is the empty string or stack
};

// What starts afresh in each part of a continuous recording.
struct PartState {
    uint32_t part = 0;
    uint32_t next_sequence = 0;
    Definitions<std::string_view> strings;
    Definitions<FrameId> frames;
    Definitions<StackId> nodes;
    Definitions<ThreadId> threads;
    Counters counted_before;
    uint64_t lost_before = 0;
    std::optional<int64_t> end_of_last_part;  // until this one's first reading
};

struct ProcessState : PartState {
    ProcessId id{};
    std::string_view file;
    uint64_t missing_chunks = 0;
    int64_t missing_time = 0;
    std::set<std::string_view> warnings;
    std::map<std::tuple<uint64_t, NameId, uint64_t, uint64_t>, ThreadId> known_threads;
    Wakes wakes;
    std::map<uint64_t, size_t> code_of_last_part;  // like `loaded_code`; it has ended unless this part repeats it
    std::optional<ThreadId> lost_thread;
    std::optional<size_t> last_snapshot;            // its place in Profile::snapshots
    std::map<uint64_t, size_t> loaded_code;         // from an address to its place in Profile::code
    tsl::robin_map<uint64_t, size_t> compilations;  // likewise from a compile id

    std::string_view text(uint64_t string) const { return strings.find(string).value_or(lost_name); }
};

struct Hash {
    size_t operator()(const Frame& frame) const {
        return scramble(scramble(index_of(frame.symbol) << 32 | index_of(frame.library)) +
                        (uint64_t{frame.line} << 16) + (frame.tier << 8) + index_of(frame.kind));
    }
};

int64_t checked_time(uint64_t time) {
    if (time >> 62 != 0) throw Error("the time {} is out of range", time);
    return static_cast<int64_t>(time);
}

int64_t begin_of(int64_t end, uint64_t length) { return checked_time(end - checked_time(length)); }

double weight_of_odds(uint64_t odds) { return 1 + static_cast<double>(odds) / recording::odds_scale; }

// A value that a later release added reads as the first one.
template <typename Enum>
Enum known_or_first(uint64_t value, Enum last) {
    return static_cast<Enum>(value <= index_of(last) ? value : 0);
}

// In nanoseconds. The file's header has been checked.
uint64_t interval_of(std::string_view bytes) {
    recording::FileHeader header;
    bytes.copy(reinterpret_cast<char*>(&header), sizeof header);
    return header.interval_ns;
}

class Reader {
public:
    explicit Reader(RecordingParts parts) : parts_(parts) {}

    Profile read(std::span<const RecordingFile> files) && {
        std::vector<std::pair<Chunk, std::string_view>> chunks;
        for (const auto& [bytes, name] : files) {
            skippable_ids_ += bytes.size();
            for (const Chunk& chunk : intact_chunks(bytes, name, profile_.warnings)) chunks.emplace_back(chunk, name);
        }
        std::ranges::stable_sort(chunks, {}, [](const auto& entry) { return entry.first.part; });
        for (const auto& [chunk, file] : chunks) {
            file_ = file;
            try {
                read_chunk(chunk);
            } catch (const Error& error) {
                throw Error("{}: the chunk at offset {} is malformed: {}", file_, chunk.offset, error.what());
            }
        }
        for (const ProcessState& state : states_) finish_process(state);
        if (!profile_.samples.contains(events::cpu)) profile_.main_event = first_counter_;
        if (!lone_event_.empty()) profile_.main_event = lone_event_;
        finish_waits(profile_, files.empty() ? 0 : interval_of(files.front().bytes));
        finish_pauses(profile_);
        infer_lifetimes(profile_);
        if (!alloc_strata_.empty())
            allow_for_strata(profile_, profile_.samples[std::string(events::alloc)], alloc_strata_);
        if (parts_ == RecordingParts::all) assign_modules(profile_);
        return std::move(profile_);
    }

private:
    ProcessState& state_of(uint64_t key) {
        const auto [entry, is_new] = state_index_.try_emplace(key, states_.size());
        if (is_new) {
            states_.emplace_back().id = static_cast<ProcessId>(entry->second);
            profile_.processes.emplace_back();
        }
        return states_[entry->second];
    }

    Process& process(const ProcessState& state) { return profile_.processes[index_of(state.id)]; }

    void begin_part(ProcessState& state, uint32_t part) {
        Process& target = process(state);
        PartState next{.part = part, .lost_before = target.lost_samples};
        if (!target.counters.empty()) {
            next.counted_before = target.counters.back().totals;
            next.end_of_last_part = target.counters.back().time;
            for (const auto& [address, index] : state.loaded_code)
                profile_.code[index].unloaded = *next.end_of_last_part;
        }
        static_cast<PartState&>(state) = std::move(next);
        state.code_of_last_part = std::exchange(state.loaded_code, {});
        target.ended_cleanly = false;
    }

    void read_chunk(const Chunk& chunk) {
        ProcessState& state = state_of(chunk.process);
        state.file = file_;
        if (chunk.part != state.part) begin_part(state, chunk.part);
        if (chunk.sequence < state.next_sequence) throw Error("it repeats an earlier one");
        state.missing_chunks += chunk.sequence - state.next_sequence;
        state.next_sequence = chunk.sequence + 1;
        for (RecordCursor records(chunk.records); !records.done();) {
            const uint64_t type = records.number();
            RecordCursor record(records.bytes());
            if (type == 0 || type > index_of(Record::deaths)) continue;
            const uint64_t argument = record.number();
            read_about_process(static_cast<Record>(type), argument, record, state);
            if (parts_ == RecordingParts::all) read_about_samples(static_cast<Record>(type), argument, record, state);
        }
    }

    void read_about_process(Record type, uint64_t argument, RecordCursor& record, ProcessState& state) {
        Process& target = process(state);
        if (type == Record::strings) {
            state.strings.continue_at(argument, skippable_ids_);
            while (!record.done()) state.strings.add(record.bytes());
        } else if (type == Record::properties) {
            record.rows<2>(
                [&](uint64_t name, uint64_t value) { set_property(target, state.text(name), state.text(value)); });
        } else if (type == Record::flags) {
            record.rows<2>([&](uint64_t name, uint64_t value) {
                target.runtime.flags[std::string(state.text(name))] = state.text(value);
            });
        } else if (type == Record::counters) {
            const int64_t time = checked_time(argument);
            state.missing_time += time - std::exchange(state.end_of_last_part, {}).value_or(time);
            Counters& totals = target.counters.emplace_back(CounterReading{time, state.counted_before}).totals;
            record.rows<3>([&](uint64_t name, uint64_t value, uint64_t decimals) {
                if (const auto known = state.strings.find(name)) {
                    totals[std::string(*known)] += static_cast<double>(value) / std::pow(10.0, decimals);
                }
            });
        } else if (type == Record::warnings) {
            record.rows<1>([&](uint64_t text) {
                if (state.warnings.insert(state.text(text)).second) warn(state, state.text(text));
            });
        } else if (type == Record::pauses) {
            read_pauses(record, state);
        } else if (type == Record::memory) {
            read_memory(record, target);
        } else if (type == Record::status) {
            record.rows<2>([&](uint64_t lost, uint64_t ended) {
                target.lost_samples = state.lost_before + lost;
                target.ended_cleanly = ended != 0;
            });
        }
    }

    static void read_memory(RecordCursor& record, Process& target) {
        constexpr size_t parts = recording::all_memory_parts.size();
        record.rows<parts + 3>([&](uint64_t time, auto... columns) {
            const std::array bytes{static_cast<double>(columns) * 1024 ...};
            MemoryReading& reading = target.memory.emplace_back(MemoryReading{checked_time(time)});
            std::copy_n(bytes.begin(), parts, reading.bytes.amounts.begin());
            reading.shared = bytes[parts];
            reading.live_heap = bytes[parts + 1];
        });
    }

    void set_property(Process& target, std::string_view name, std::string_view value) {
        namespace property = recording::property;
        const auto parse = [&](auto& number) { std::from_chars(value.data(), value.data() + value.size(), number); };
        if (name == property::pid) parse(target.pid);
        if (name == property::name) target.name = value;
        if (name == property::runtime) target.runtime.name = value;
        if (name == property::version) target.runtime.version = value;
        if (name == property::collector) target.runtime.collector = value;
        if (name == property::processors) parse(target.runtime.processors);
        if (name == property::code_path) target.code_paths.emplace_back(value);
        if (name == property::uncaught) target.uncaught.emplace_back(value);
        if (name == property::waits) target.has_waits = true;
        if (name == property::seeks_peak) target.seeks_peak = true;
        if (name == property::pauses) target.has_pauses = true;
        if (name == property::events)
            lone_event_ = value == events::wall ? events::wall : (value == "live,malloc" ? events::malloc : "");
        if (name != property::events && name != property::perf_events) return;
        // An event that was recorded exists even if it never happened.
        for (const std::string_view event : split(value, ',')) {
            if (event.empty()) continue;
            profile_.samples.try_emplace(std::string(name == property::events ? event : add_counter(event)));
        }
    }

    void read_about_samples(Record type, uint64_t argument, RecordCursor& record, ProcessState& state) {
        if (type == Record::frames) read_frames(argument, record, state);
        if (type == Record::nodes) read_nodes(argument, record, state);
        if (type == Record::branches) read_branches(argument, record, state);
        if (type == Record::threads) read_threads(argument, record, state);
        if (type == Record::samples) read_samples(state.text(argument), 1e9, record, state);
        if (type == Record::counter_samples) read_samples(add_counter(state.text(argument)), 1, record, state);
        if (type == Record::code) read_code(record, state);
        if (type == Record::retirements) read_retirements(checked_time(argument), record, state);
        if (type == Record::snapshots) read_snapshots(record, state);
        if (type == Record::picks) read_picks(state.text(argument), record, state);
        if (type == Record::held) read_held(recording::kind_of(state.text(argument)), record, state);
        if (type == Record::deaths) read_deaths(checked_time(argument), record, state);
        if (type == Record::waits) read_waits(record, state);
        if (type == Record::wakes) read_wakes(record, state);
        if (type == Record::starts) read_starts(record, state);
        if (type == Record::run_queue) read_run_queue(record, state);
    }

    void read_frames(uint64_t first_id, RecordCursor& record, ProcessState& state) {
        state.frames.continue_at(first_id, skippable_ids_);
        record.rows<5>([&](uint64_t symbol, uint64_t library, uint64_t stored_kind, uint64_t tier, uint64_t line) {
            const FrameKind kind = known_or_first(stored_kind, FrameKind::ruby_vm);
            const bool is_mangled = kind == FrameKind::native || kind == FrameKind::kernel;
            const std::string_view name = state.text(symbol);
            state.frames.add(intern({.symbol = is_mangled ? function(name) : profile_.names.intern(name),
                                     .library = profile_.names.intern(state.text(library)),
                                     .kind = kind,
                                     .tier = static_cast<uint8_t>(tier),
                                     .line = static_cast<uint32_t>(line)}));
        });
    }

    void read_nodes(uint64_t first_id, RecordCursor& record, ProcessState& state) {
        state.nodes.continue_at(first_id, skippable_ids_);
        record.rows<2>([&](uint64_t distance, uint64_t id) {
            state.nodes.add(intern(stack(state, state.nodes.next_id() - distance), frame(state, id)));
        });
    }

    void read_branches(uint64_t first_id, RecordCursor& record, ProcessState& state) {
        state.nodes.continue_at(first_id, skippable_ids_);
        record.rows<2>([&](uint64_t shape, uint64_t source) {
            const uint64_t first = state.nodes.next_id(), repeated = shape % (recording::max_repeat + 1);
            StackId node = stack(state, first - shape / (recording::max_repeat + 1));
            if (repeated == 0) return state.nodes.add(intern(node, frame(state, source)));
            std::array<FrameId, recording::max_repeat> frames;
            StackId from = stack(state, first - source);
            for (size_t i = 0; i < repeated; ++i, from = profile_.node(from).caller) {
                frames[i] = from != StackId::empty ? profile_.node(from).frame : lost_frame();
            }
            for (size_t i = repeated; i-- > 0;) state.nodes.add(node = intern(node, frames[i]));
        });
    }

    FrameId frame(const ProcessState& state, uint64_t id) {
        const auto known = id == 0 ? std::nullopt : state.frames.find(id);
        return known ? *known : lost_frame();
    }

    void read_threads(uint64_t first_id, RecordCursor& record, ProcessState& state) {
        state.threads.continue_at(first_id, skippable_ids_);
        record.rows<4>([&](uint64_t tid, uint64_t name, uint64_t role, uint64_t virtual_id) {
            const NameId text = profile_.names.intern(state.text(name));
            const auto [entry, is_new] = state.known_threads.try_emplace({tid, text, role, virtual_id});
            if (is_new) {
                entry->second = add_thread({state.id, static_cast<int64_t>(tid), text,
                                            known_or_first(role, ThreadRole::profiler), virtual_id});
            }
            state.threads.add(entry->second);
        });
    }

    std::string_view add_counter(std::string_view event) {
        profile_.units.emplace(event, Unit::number);
        if (first_counter_.empty()) first_counter_ = event;
        return event;
    }

    void read_samples(std::string_view event, double per_unit, RecordCursor& record, ProcessState& state) {
        std::vector<Sample>& samples = profile_.samples[std::string(event)];
        recording::Delta times, addresses;
        record.rows<6>(
            [&](uint64_t time, uint64_t id, uint64_t node, uint64_t weight, uint64_t count, uint64_t address) {
                samples.push_back({.time = checked_time(times.decode(time)),
                                   .weight = static_cast<double>(weight) / per_unit,
                                   .count = static_cast<uint32_t>(count),
                                   .thread = thread(state, id),
                                   .stack = stack(state, node),
                                   .address = addresses.decode(address)});
            });
    }

    void read_snapshots(RecordCursor& record, ProcessState& state) {
        record.rows<5>([&](uint64_t time, uint64_t min_age, uint64_t younger_bytes, uint64_t examined, uint64_t ends) {
            state.last_snapshot = profile_.snapshots.size();
            profile_.snapshots.push_back({.process = state.id,
                                          .time = checked_time(time),
                                          .min_age = static_cast<uint32_t>(min_age),
                                          .younger_bytes = static_cast<double>(younger_bytes),
                                          .examined = checked_time(examined),
                                          .at_exit = ends != 0});
        });
    }

    void read_picks(std::string_view event, RecordCursor& record, ProcessState& state) {
        const bool live = event == events::live;
        if (live && !state.last_snapshot) throw Error("it has live objects but no snapshot");
        std::vector<Sample>& samples =
            live ? profile_.snapshots[*state.last_snapshot].samples : profile_.samples[std::string(event)];
        const double unit = event == events::lock ? 1e-9 : 1;
        recording::Delta times;
        std::vector<InStratum> live_strata;
        record.rows<8>([&](uint64_t time, uint64_t id, uint64_t node, uint64_t type, uint64_t amount, uint64_t odds,
                           uint64_t age, uint64_t stratum) {
            if (stratum != 0 && (live || event == events::alloc)) {
                (live ? live_strata : alloc_strata_).push_back({samples.size(), static_cast<uint32_t>(stratum)});
            }
            samples.push_back(pick_of(state, {times.decode(time), id, node, type, amount, odds}));
            if (event == events::malloc) samples.back().type = library_that_allocated(profile_, samples.back().stack);
            samples.back().weight *= unit;
            samples.back().age = static_cast<uint32_t>(age);
        });
        allow_for_strata(profile_, samples, live_strata);
    }

    Sample pick_of(ProcessState& state, const std::array<uint64_t, 6>& row) {
        const auto [time, id, node, type, amount, odds] = row;
        const double objects = weight_of_odds(odds);
        return {.time = checked_time(time),
                .weight = static_cast<double>(amount) * objects,
                .thread = thread(state, id),
                .stack = stack(state, node),
                .type = profile_.names.intern(state.text(type)),
                .objects = state.text(type) == recording::ruby_contents ? 0 : objects,
                .chance = 1 / objects};
    }

    void read_held(const recording::EventKind* kind, RecordCursor& record, ProcessState& state) {
        if (kind == nullptr || !kind->is_held() || !state.last_snapshot) return;
        std::vector<Sample>& samples = profile_.snapshots[*state.last_snapshot].outside_heap[event_of(*kind)];
        recording::Delta times;
        record.rows<7>([&](uint64_t time, uint64_t id, uint64_t node, uint64_t type, uint64_t amount, uint64_t odds,
                           uint64_t age) {
            samples.push_back(pick_of(state, {times.decode(time), id, node, type, amount, odds}));
            samples.back().age = static_cast<uint32_t>(age);
            if (event_of(*kind) == recording::Event::unfreed)
                samples.back().type = library_that_allocated(profile_, samples.back().stack);
        });
    }

    void read_deaths(int64_t found, RecordCursor& record, ProcessState& state) {
        recording::Delta times;
        record.rows<7>([&](uint64_t time, uint64_t id, uint64_t node, uint64_t type, uint64_t amount, uint64_t odds,
                           uint64_t event) {
            const Sample sample = pick_of(state, {times.decode(time), id, node, type, amount, odds});
            if (event < recording::event_kinds.size())
                profile_.deaths.push_back({sample, found, static_cast<recording::Event>(event)});
        });
    }

    void read_waits(RecordCursor& record, ProcessState& state) {
        recording::Delta times;
        record.rows<9>([&](uint64_t time, uint64_t length, uint64_t id, uint64_t node, uint64_t kind, uint64_t type,
                           uint64_t odds, uint64_t wake, uint64_t unfinished) {
            const int64_t end = checked_time(times.decode(time));
            if (wake != 0) state.wakes.of_waits.emplace_back(profile_.waits.size(), wake);
            profile_.waits.push_back({.begin = begin_of(end, length),
                                      .end = end,
                                      .odds_weight = weight_of_odds(odds),
                                      .thread = thread(state, id),
                                      .stack = stack(state, node),
                                      .kind = known_or_first(kind, WaitKind::vm_lock),
                                      .type = profile_.names.intern(state.text(type)),
                                      .woken = end,
                                      .unfinished = unfinished != 0});
        });
    }

    void read_wakes(RecordCursor& record, ProcessState& state) {
        recording::Delta times, keys;
        record.rows<4>([&](uint64_t time, uint64_t key, uint64_t id, uint64_t node) {
            state.wakes.by_key[keys.decode(key)] = {checked_time(times.decode(time)), thread(state, id),
                                                    stack(state, node)};
        });
    }

    void read_starts(RecordCursor& record, ProcessState& state) {
        recording::Delta times;
        record.rows<3>([&](uint64_t time, uint64_t id, uint64_t wake) {
            if (wake != 0) state.wakes.of_starts.emplace_back(profile_.thread_starts.size(), wake);
            profile_.thread_starts.push_back({.time = checked_time(times.decode(time)), .thread = thread(state, id)});
        });
    }

    void read_run_queue(RecordCursor& record, ProcessState& state) {
        recording::Delta times;
        record.rows<4>([&](uint64_t time, uint64_t length, uint64_t id, uint64_t amount) {
            const int64_t end = checked_time(times.decode(time));
            profile_.run_queue.push_back(
                {begin_of(end, length), end, thread(state, id), static_cast<double>(amount) / 1e9});
        });
    }

    void read_pauses(RecordCursor& record, ProcessState& state) {
        recording::Delta times;
        record.rows<6>(
            [&](uint64_t time, uint64_t length, uint64_t is_collection, uint64_t cause, uint64_t id, uint64_t node) {
                const int64_t end = checked_time(times.decode(time));
                const bool has_thread = id != 0 && parts_ == RecordingParts::all;
                profile_.pauses.push_back({.process = state.id,
                                           .begin = begin_of(end, length),
                                           .end = end,
                                           .is_collection = is_collection != 0,
                                           .cause = profile_.names.intern(state.text(cause)),
                                           .thread = has_thread ? std::optional(thread(state, id)) : std::nullopt,
                                           .stack = has_thread ? stack(state, node) : StackId::empty});
            });
    }

    // True if the code is only repeated from the part before.
    bool resume_code(ProcessState& state, uint64_t address, int64_t loaded) {
        const auto earlier = state.code_of_last_part.find(address);
        if (earlier == state.code_of_last_part.end() || profile_.code[earlier->second].loaded != loaded) return false;
        profile_.code[earlier->second].unloaded = CodeRange().unloaded;
        state.loaded_code.insert(state.code_of_last_part.extract(earlier));
        return true;
    }

    void read_code(RecordCursor& record, ProcessState& state) {
        recording::Delta times, addresses, compile_ids;
        record.rows<10>([&](uint64_t coded_time, uint64_t coded_address, uint64_t size, uint64_t symbol, uint64_t tier,
                            uint64_t before, uint64_t after, uint64_t coded_id, uint64_t signature, uint64_t osr) {
            const int64_t time = checked_time(times.decode(coded_time));
            const uint64_t address = addresses.decode(coded_address);
            if (const auto earlier = state.loaded_code.find(address); earlier != state.loaded_code.end()) {
                profile_.code[earlier->second].unloaded = time;
                state.loaded_code.erase(earlier);
            }
            const auto compile_id = static_cast<uint32_t>(coded_id > 0 ? compile_ids.decode(coded_id - 1) : 0);
            if (size == 0 || resume_code(state, address, time)) return;
            if (compile_id != 0) state.compilations[compile_id] = profile_.code.size();
            state.loaded_code[address] = profile_.code.size();
            const bool has_block = before > 0;
            profile_.code.push_back({.process = state.id,
                                     .symbol = profile_.names.intern(state.text(symbol)),
                                     .address = address,
                                     .size = static_cast<uint32_t>(size),
                                     .tier = static_cast<uint8_t>(tier),
                                     .loaded = time,
                                     .block_address = has_block ? address - before : 0,
                                     .block_size = static_cast<uint32_t>(has_block ? before + size + after : 0),
                                     .compile_id = compile_id,
                                     .signature = profile_.names.intern(state.text(signature)),
                                     .osr = osr != 0});
        });
    }

    void read_retirements(int64_t time, RecordCursor& record, const ProcessState& state) {
        uint64_t compile_id = 0;
        record.rows<1>([&](uint64_t step) {
            const auto known = state.compilations.find(compile_id += step);
            if (known == state.compilations.end()) return;  // it was in a lost chunk
            CodeRange& code = profile_.code[known->second];
            code.retired = std::min({time, code.retired, code.unloaded});
        });
    }

    NameId function(std::string_view symbol) {
        const auto [entry, is_new] = functions_.try_emplace(symbol);
        if (is_new) entry.value() = profile_.names.intern(function_name(symbol));
        return entry->second;
    }

    FrameId intern(const Frame& frame) {
        const auto [entry, is_new] = frame_ids_.try_emplace(frame, static_cast<FrameId>(profile_.frames.size()));
        if (is_new) profile_.frames.push_back(frame);
        return entry->second;
    }

    StackId intern(StackId caller, FrameId frame) {
        return static_cast<StackId>(children_.find_or_add(profile_.stacks, {caller, frame}));
    }

    FrameId lost_frame() { return intern({.symbol = profile_.names.intern(lost_name), .kind = FrameKind::native}); }

    StackId stack(const ProcessState& state, uint64_t node) {
        const auto known = state.nodes.find(node);
        return known ? *known : intern(StackId::empty, lost_frame());
    }

    ThreadId add_thread(const Thread& thread) {
        profile_.threads.push_back(thread);
        return static_cast<ThreadId>(profile_.threads.size() - 1);
    }

    ThreadId thread(ProcessState& state, uint64_t id) {
        if (const auto known = state.threads.find(id); known && id != 0) return *known;
        if (!state.lost_thread) state.lost_thread = add_thread({state.id, 0, profile_.names.intern(lost_name)});
        return *state.lost_thread;
    }

    void warn(const ProcessState& state, std::string_view text) {
        profile_.warnings.push_back(fmt::format("{}: process {}: {}", state.file, process(state).pid, text));
        profile_.notices.emplace(profile_.warnings.back(), recording::notice_of(text));
    }

    void finish_process(const ProcessState& state) {
        Process& target = process(state);
        std::ranges::stable_sort(target.counters, {}, &CounterReading::time);
        std::ranges::stable_sort(target.memory, {}, &MemoryReading::time);
        state.wakes.name_wakers(profile_);
        if (state.last_snapshot) {
            const std::vector<Sample>& last = profile_.snapshots[*state.last_snapshot].samples;
            std::vector<Sample>& live = profile_.samples[std::string(events::live)];
            live.insert(live.end(), last.begin(), last.end());
        }
        if (state.missing_chunks > 0) {
            warn(state, fmt::format("{} of its chunks are missing; what they named is shown as {}",
                                    state.missing_chunks, lost_name));
        }
        if (state.missing_time > 0) {
            warn(state, fmt::format("the files for {} in between are not among those given",
                                    format_seconds(static_cast<double>(state.missing_time) / 1e9)));
        }
        if (target.lost_samples > 0) {
            warn(state, fmt::format("{} samples were lost because the agent's buffers were full; use a longer interval",
                                    target.lost_samples));
        }
        if (!target.ended_cleanly && parts_ == RecordingParts::all) {
            warn(state, "its end is not recorded: it was killed or is still running, or the file was cut short");
        }
    }

    std::string_view file_, first_counter_;
    RecordingParts parts_;
    std::string_view lone_event_;  // that was asked for, if the others only came with it
    size_t skippable_ids_ = 0;
    Profile profile_;
    std::vector<ProcessState> states_;
    std::vector<InStratum> alloc_strata_;
    std::map<uint64_t, size_t> state_index_;
    tsl::robin_map<std::string_view, NameId> functions_;
    tsl::robin_map<Frame, FrameId, Hash> frame_ids_;
    ChildIndex<StackNode> children_;
};

}  // namespace

bool is_recording(std::string_view bytes) { return bytes.starts_with(recording::bytes_of(recording::file_magic)); }

Profile read_recording(std::string_view bytes, const std::string& file, RecordingParts parts) {
    return read_recordings(std::array{RecordingFile{bytes, file}}, parts);
}

Profile read_recordings(std::span<const RecordingFile> files, RecordingParts parts) {
    return Reader(parts).read(files);
}

}  // namespace perfgap::profile
