#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "recording/branches.h"
#include "recording/context.h"
#include "recording/encoding.h"
#include "recording/memory_parts.h"
#include "recording/nodes.h"

namespace perfgap::recording {

struct Frame {
    std::string_view symbol;
    std::string_view library;
    FrameKind kind = FrameKind::java;
    uint8_t tier = 0;
    uint32_t line = 0;
};

struct Sample {
    int64_t time = 0;
    uint32_t thread = 0;
    uint32_t node = 0;
    uint64_t weight = 0;
    uint32_t count = 1;
    uint64_t address = 0;
};

// One object, wait or exception, which stands for 1 / chance of its like.
struct Pick {
    int64_t time = 0;
    uint32_t thread = 0;
    uint32_t node = 0;
    uint32_t type = 0;  // a string
    uint32_t age = 0;
    uint64_t amount = 0;  // bytes, nanoseconds, or 1
    double chance = 1;
    uint32_t stratum = 0;  // picks of one stratum were not taken independently; 0 for none
};

struct Snapshot {
    int64_t time = 0;
    uint32_t min_age = 0;
    uint64_t younger_bytes = 0;
    int64_t examined = 0;  // when the last collection of the whole heap began; 0 for never
    bool at_exit = false;
};

// A stretch of time in which a thread did not run, which stands for 1 / chance of its like.
struct Wait {
    int64_t begin = 0, end = 0;
    uint32_t thread = 0;
    uint32_t node = 0;
    WaitKind kind = WaitKind::io;
    uint32_t type = 0;  // a string
    double chance = 1;
    uint64_t wake = 0;  // the key of what ended it; 0 for none
    bool unfinished = false;
};

// A thread ends the waits of others, or starts one. Those name it by its key, in this chunk or in any other.
struct Wake {
    int64_t time = 0;
    uint64_t key = 0;  // not 0, and used once in a process
    uint32_t thread = 0;
    uint32_t node = 0;
};

// All of the program's threads stand still.
struct Pause {
    int64_t begin = 0, end = 0;
    bool is_collection = false;
    std::string_view cause;
    uint32_t thread = 0, node = 0;  // that asked for it; 0 if unknown
};

// Encodes the chunks of one process. Each string, frame, stack node and thread is written once and then named by its
// id. Not thread-safe.
class Writer {
public:
    template <size_t Count>
    using Ids = DenseIds<std::array<uint32_t, Count>>;
    using Thread = std::tuple<uint32_t, ThreadRole, std::string>;  // with its id in the kernel, and its name
    struct Known {
        Ids<2> strings;  // by a hash of 64 bits, so that the host's memory holds no copy of each name
        std::vector<std::pair<std::string, uint32_t>> texts;  // with their ids; only in a continuous recording
        Ids<5> frames;
        Nodes nodes;
        std::map<Thread, uint32_t, std::less<>> threads;
        DenseIds<std::array<uint64_t, 1>> virtual_threads;
    };

    // A table that reaches `max_entries` is emptied, so memory is bounded and nothing is lost: ids stay valid, and what
    // recurs is written again under a new one.
    explicit Writer(uint64_t process, size_t max_entries = 100'000) : process_(process), max_entries_(max_entries) {}

    uint32_t string(std::string_view text) {
        if (text.empty()) return 0;
        const uint64_t hash = std::hash<std::string_view>()(text);
        return id_of(known_.strings, {static_cast<uint32_t>(hash), static_cast<uint32_t>(hash >> 32)}, [&] {
            const uint32_t id = new_string(text);
            if (context_) known_.texts.emplace_back(text, id);
            return id;
        });
    }

    uint32_t frame(const Frame& frame) {
        const std::array<uint32_t, 5> row{string(frame.symbol), string(frame.library),
                                          static_cast<uint32_t>(frame.kind), frame.tier, frame.line};
        return id_of(known_.frames, row, [&] {
            frames_.add(row);
            return frames_.new_id();
        });
    }

    uint32_t node(uint32_t caller, uint32_t frame) { return known_.nodes.id_of({caller, frame}); }

    // A program may start threads without end, each with a new name. So these get little room, and their names none
    // among the strings.
    uint32_t thread(uint32_t tid, std::string_view name, ThreadRole role) {
        auto& threads = known_.threads;
        if (const auto known = threads.find(std::tuple(tid, role, name)); known != threads.end()) return known->second;
        if (threads.size() >= max_entries_ / 16) threads.clear();
        threads_.add({tid, name.empty() ? 0 : new_string(name), static_cast<uint64_t>(role), 0});
        return threads[Thread(tid, role, name)] = threads_.new_id();
    }

    // A thread that the runtime schedules itself, such as a fiber. There may be millions, so they share a few names.
    uint32_t virtual_thread(uint64_t number, std::string_view name) {
        auto& threads = known_.virtual_threads;
        if (const auto known = threads.find({number}); known != threads.end()) return known->second;
        if (threads.size() >= max_entries_ / 4) threads.clear();
        threads_.add({0, string(name), static_cast<uint64_t>(ThreadRole::application), number});
        return threads[{number}] = threads_.new_id();
    }

    // `type` may also be `counter_samples`.
    void sample(std::string_view event, const Sample& sample, Record type = Record::samples) {
        Table& table = samples_[{type, std::string(event)}];
        table.add({table.times.encode(sample.time), sample.thread, sample.node, sample.weight, sample.count,
                   table.addresses.encode(sample.address)});
    }

    void pick(Event event, const Pick& pick) {
        Table& table = picks_[event];
        table.add({table.times.encode(pick.time), pick.thread, pick.node, pick.type, pick.amount, odds_of(pick.chance),
                   pick.age, pick.stratum});
    }

    // A followed object was found to be gone. All of one chunk bear the time of the last.
    void death(int64_t time, Event event, const Pick& pick) {
        died_by_ = time;
        deaths_.add({deaths_.times.encode(pick.time), pick.thread, pick.node, pick.type, pick.amount,
                     odds_of(pick.chance), static_cast<uint64_t>(event)});
    }

    void wait(const Wait& wait) {
        waits_.add({waits_.times.encode(wait.end), length_of(wait.begin, wait.end), wait.thread, wait.node,
                    static_cast<uint64_t>(wait.kind), wait.type, odds_of(wait.chance), wait.wake, wait.unfinished});
    }
    void wake(const Wake& wake) {
        wakes_.add({wakes_.times.encode(wake.time), wakes_.keys.encode(wake.key), wake.thread, wake.node});
    }
    void pause(const Pause& pause) {
        pauses_.add({pauses_.times.encode(pause.end), length_of(pause.begin, pause.end), pause.is_collection,
                     string(pause.cause), pause.thread, pause.node});
    }
    void thread_start(int64_t time, uint32_t thread, uint64_t wake) {
        starts_.add({starts_.times.encode(time), thread, wake});
    }
    // For so much of that time, the thread could have run and had no CPU.
    void run_queue(int64_t begin, int64_t end, uint32_t thread, uint64_t nanoseconds) {
        run_queue_.add({run_queue_.times.encode(end), length_of(begin, end), thread, nanoseconds});
    }

    void memory(int64_t time, const ByMemoryPart<int64_t>& bytes, int64_t shared, int64_t live_heap) {
        std::vector<uint64_t> row{static_cast<uint64_t>(time)};
        for (const int64_t amount : bytes.amounts) row.push_back(amount >> 10);
        for (const int64_t amount : {shared, live_heap}) row.push_back(amount >> 10);
        memory_.add(row);
    }

    // At most once in a chunk.
    void snapshot(const Snapshot& snapshot) {
        snapshots_.add({static_cast<uint64_t>(snapshot.time), snapshot.min_age, snapshot.younger_bytes,
                        static_cast<uint64_t>(snapshot.examined), snapshot.at_exit});
    }

    void code(const Code& code) {
        if (context_) context_->add(code);
        const uint64_t before = code.block_size > 0 ? code.address - code.block_address : 0;
        const uint64_t after = code.block_size > 0 ? code.block_size - before - code.size : 0;
        const uint64_t id = code.compile_id > 0 ? 1 + code_.compile_ids.encode(code.compile_id) : 0;
        code_.add({code_.times.encode(code.time), code_.addresses.encode(code.address), code.size, string(code.symbol),
                   code.tier, before, after, id, string(code.signature), code.osr});
    }

    // Compilations that were found to take no more calls. At most once in a chunk.
    void retirements(int64_t time, std::vector<uint32_t> compile_ids) {
        if (context_) context_->retired.insert(compile_ids.begin(), compile_ids.end());
        retired_at_ = time;
        std::ranges::sort(compile_ids);
        uint32_t last = 0;
        for (const uint32_t id : compile_ids) retirements_.add({id - std::exchange(last, id)});
    }

    void property(std::string_view name, std::string_view value) {
        if (context_) context_->properties[std::string(name)] = value;
        properties_.add({string(name), string(value)});
    }
    void flag(std::string_view name, std::string_view value) {
        if (context_) context_->flags[std::string(name)] = value;
        flags_.add({string(name), string(value)});
    }
    void warning(std::string_view text) {
        if (context_ && context_->warnings.size() < Context::max_warnings) context_->warnings.emplace(text);
        warnings_.add({string(text)});
    }
    void status(uint64_t lost_samples, bool ended) { status_.add({lost_samples, ended}); }

    // The counters of one chunk are one reading, taken at the time given to take_chunk.
    void counter(std::string_view name, uint64_t total) { add_counter(name, total, 0); }
    void seconds_counter(std::string_view name, uint64_t nanoseconds) { add_counter(name, nanoseconds, 9); }

    // For a recording that starts after its process: each counter's first total becomes its zero.
    void count_from_now() { counts_from_now_ = true; }

    // For a continuous recording, before anything is added. Its tables are then emptied only by `forget`.
    void begin_series(uint32_t part) {
        part_ = part;
        context_ = std::make_unique<Context>();
        max_entries_ = SIZE_MAX;
    }
    uint32_t part() const { return part_; }

    size_t entries() const {
        return known_.strings.size() + known_.frames.size() + known_.nodes.size() + known_.threads.size() +
               known_.virtual_threads.size();
    }
    // To be called right after take_chunk.
    Known forget() { return std::exchange(known_, {.nodes = Nodes(known_.nodes.end())}); }

    // Goes on as if in a new file, to be called right after take_chunk(time). All ids lose their meaning, and counters
    // start from their last reading.
    void begin_part(uint32_t part, int64_t time) {
        const Writer old = std::exchange(*this, Writer(process_));
        begin_series(part);
        counts_from_now_ = old.counts_from_now_;
        for (const auto& [name, counter] : old.counter_states_) {
            counter_states_[name].zero = counter.total;
            add_counter(name, counter.total, counter.decimals);
        }
        for (const auto& [name, value] : old.context_->properties) property(name, value);
        for (const auto& [name, value] : old.context_->flags) flag(name, value);
        for (const std::string& text : old.context_->warnings) warning(text);
        std::vector<uint32_t> retired;
        for (const auto& [address, loaded] : old.context_->code) {
            code(loaded.code);
            if (old.context_->retired.contains(loaded.code.compile_id)) retired.push_back(loaded.code.compile_id);
        }
        retirements(time, std::move(retired));
    }

    // All that was added since the last call, definitions first.
    std::string take_chunk(int64_t time) {
        std::string records;
        const auto put_definitions = [&](Record type, Table& table) { table.move_to(records, type, table.first_id); };
        // Each chunk names its events afresh, so that its samples still count if an earlier chunk is lost.
        std::string samples;
        for (auto& [kind, table] : std::exchange(samples_, {}))
            table.move_to(samples, kind.first, new_string(kind.second));
        snapshots_.move_to(samples, Record::snapshots);
        for (auto& [event, table] : std::exchange(picks_, {})) {
            const bool is_held = event_kinds[static_cast<size_t>(event)].is_held();
            table.move_to(samples, is_held ? Record::held : Record::picks, new_string(name_of(event)));
        }
        deaths_.move_to(samples, Record::deaths, died_by_);
        waits_.move_to(samples, Record::waits);
        wakes_.move_to(samples, Record::wakes);
        pauses_.move_to(samples, Record::pauses);
        starts_.move_to(samples, Record::starts);
        run_queue_.move_to(samples, Record::run_queue);
        memory_.move_to(samples, Record::memory);
        put_definitions(Record::strings, strings_);
        put_definitions(Record::frames, frames_);
        Table branches{.first_id = branches_.first_uncoded()};
        branches_.take_rows(known_.nodes, [&](const auto& row) { branches.add(row); });
        if (known_.nodes.size() >= max_entries_) known_.nodes.forget();
        put_definitions(Record::branches, branches);
        put_definitions(Record::threads, threads_);
        properties_.move_to(records, Record::properties);
        flags_.move_to(records, Record::flags);
        code_.move_to(records, Record::code);
        retirements_.move_to(records, Record::retirements, retired_at_);
        records += samples;
        counters_.move_to(records, Record::counters, time);
        warnings_.move_to(records, Record::warnings);
        status_.move_to(records, Record::status);
        return seal_chunk(process_, sequence_++, records, part_);
    }

private:
    struct Table {
        std::string rows;
        size_t columns = 0;  // stays 0 for strings, which are no table
        uint32_t first_id = 1, next_id = 1;
        Delta times, addresses, compile_ids, keys;

        uint32_t new_id() { return next_id++; }

        template <typename Row = std::initializer_list<uint64_t>>
        void add(const Row& row) {
            columns = row.size();
            for (const uint64_t value : row) put_varint(rows, value);
        }

        void move_to(std::string& records, Record type, uint64_t argument = 0) {
            if (rows.empty()) return;
            std::string head;
            put_varint(head, argument);
            if (columns > 0) put_varint(head, columns);
            put_varint(records, static_cast<uint64_t>(type));
            put_varint(records, head.size() + rows.size());
            records.append(head).append(rows);
            *this = {.first_id = next_id, .next_id = next_id};
        }
    };

    struct CounterState {
        uint64_t zero = 0, total = 0, decimals = 0;
    };

    static uint64_t odds_of(double chance) { return std::llround((1 / chance - 1) * odds_scale); }
    static uint64_t length_of(int64_t begin, int64_t end) { return std::max<int64_t>(end - begin, 0); }

    void add_counter(std::string_view name, uint64_t total, uint64_t decimals) {
        CounterState& state =
            counter_states_.try_emplace(std::string(name), CounterState{counts_from_now_ ? total : 0}).first->second;
        state = {state.zero, total, decimals};
        counters_.add({string(name), total - std::min(state.zero, total), decimals});
    }

    uint32_t new_string(std::string_view text) {
        put_varint(strings_.rows, text.size());
        strings_.rows += text;
        return strings_.new_id();
    }

    template <size_t Count, typename Function>
    uint32_t id_of(Ids<Count>& ids, const std::array<uint32_t, Count>& key, const Function& new_id) {
        if (const auto known = ids.find(key); known != ids.end()) return known->second;
        if (ids.size() >= max_entries_) ids.clear();
        return ids[key] = new_id();
    }

    uint64_t process_;
    size_t max_entries_;
    BranchCoder branches_;
    uint32_t sequence_ = 0;
    uint32_t part_ = 0;
    std::unique_ptr<Context> context_;  // only in a continuous recording
    Known known_;
    Table strings_, frames_, threads_, properties_, flags_, code_, counters_, warnings_, status_, snapshots_;
    Table retirements_, waits_, wakes_, pauses_, starts_, run_queue_, memory_, deaths_;
    int64_t retired_at_ = 0, died_by_ = 0;
    std::map<std::pair<Record, std::string>, Table> samples_;
    std::map<Event, Table> picks_;
    bool counts_from_now_ = false;
    std::map<std::string, CounterState> counter_states_;
};

}  // namespace perfgap::recording
