#include "sampler/output/event_writer.h"

#include <algorithm>
#include <utility>

namespace perfgap::sampler {
namespace {

constexpr size_t live_capacity = 1 << 16;

// Snapshots grow further apart, so that their number grows with the logarithm of the time. But each part of a
// continuous recording gets enough of them to show a trend.
int64_t snapshot_period(int64_t elapsed, int64_t part_ns) {
    return std::max<int64_t>(200'000'000, std::min(elapsed / 30, part_ns > 0 ? part_ns / 10 : elapsed));
}

}  // namespace

EventWriter::EventWriter(const recording::EventSettings& settings, int64_t part_ns, EventSource& source,
                         EventQueue& queue, recording::Writer& writer, StackWriter& stacks)
    : settings_(settings),
      part_ns_(part_ns),
      source_(source),
      queue_(queue),
      writer_(writer),
      stacks_(stacks),
      live_(handles_, live_capacity, now()) {}

void EventWriter::write_wall_samples() {
    const int64_t time = now();
    const auto elapsed = static_cast<double>(time - std::exchange(last_wall_, time));
    if (!queue_.is_open()) return;
    source_.sample_threads([&](std::string_view name, std::span<const RawFrame> frames, double chance) {
        writer_.sample(name_of(Event::wall), {.time = time,
                                              .thread = writer_.thread(0, name, ThreadRole::application),
                                              .node = stacks_.write(frames),
                                              .weight = static_cast<uint64_t>(elapsed / chance)});
    });
}

void EventWriter::set_open(bool open) {
    if (open == queue_.is_open()) return;
    if (open) opened_ = now();
    if (open && settings_.has(Event::wall)) run_queues_.count_from_now();
    if (!open) cut();
    queue_.set_open(open);
}

void EventWriter::cut() {
    if (!queue_.is_open() || !source_.follows_waits()) return;
    source_.cut_waits();
    is_cut_ = true;
}

void EventWriter::follow_collections() {
    // Taken first, so that the objects that they could have freed are in the table when they are applied.
    const std::vector<Collection> collections =
        follows_objects() ? source_.take_collections() : std::vector<Collection>();
    queue_.drain(
        [&](const RawSample& sample, std::span<const RawFrame> frames) { write_one(sample, frames, type_of(sample)); });
    live_.update(collections);
    for (const Collection& collection : collections) {
        last_collection_ = std::max(last_collection_, collection.began);
        if (collection.whole) examined_ = std::max(examined_, collection.began);
    }
    collected_since_snapshot_ = collected_since_snapshot_ || !collections.empty();
}

void EventWriter::write_queued(bool last) {
    source_.report(writer_);
    const bool follows_waits = source_.follows_waits();
    if (follows_waits && !std::exchange(has_announced_waits_, true)) writer_.property(recording::property::waits, "");
    follow_collections();
    if (follows_objects()) write_snapshot_if_due(last);
    live_.write_deaths(writer_, now());
    if (follows_waits) run_queues_.write(std::exchange(is_cut_, false) || !queue_.is_open());
}

void EventWriter::write_fact(const RawSample& sample, std::span<const RawFrame> frames) {
    const int64_t begin = std::max(sample.time - static_cast<int64_t>(sample.weight), opened_);
    if (sample.fact == WallFact::look) {
        const auto weight = static_cast<uint64_t>(static_cast<double>(sample.weight) / sample.chance);
        const uint32_t thread = writer_.thread(0, "(virtual threads)", ThreadRole::application);
        writer_.sample(name_of(Event::wall),
                       {.time = sample.time, .thread = thread, .node = stacks_.write(frames), .weight = weight});
    } else if (sample.fact == WallFact::wake) {
        writer_.wake({sample.time, sample.wake_key, stacks_.write_thread(sample), stacks_.write(frames)});
    } else if (sample.fact == WallFact::start) {
        writer_.thread_start(sample.time, stacks_.write_thread(sample), sample.wake_key);
    } else if (sample.fact == WallFact::end) {
        run_queues_.on_end(sample);
    } else if (const auto kind = begin < sample.time ? source_.kind_of_wait(sample, frames) : std::nullopt) {
        if (sample.fact == WallFact::wait) run_queues_.on_running(sample);
        writer_.wait({.begin = begin,
                      .end = sample.time,
                      .thread = stacks_.write_thread(sample),
                      .node = stacks_.write(frames),
                      .kind = *kind,
                      .type = writer_.string(type_of(sample)),
                      .chance = sample.chance,
                      .wake = sample.wake_key,
                      .unfinished = sample.fact == WallFact::unfinished_wait});
    }
}

void EventWriter::write_one(const RawSample& sample, std::span<const RawFrame> frames, std::string_view type) {
    if (sample.time < started_) {  // it came too late for the recording before
        if (sample.object.handle != 0) handles_.release(sample.object.handle);
        return;
    }
    if (sample.event == Event::wall) return write_fact(sample, frames);
    const recording::Pick pick{.time = sample.time,
                               .thread = stacks_.write_thread(sample),
                               .node = stacks_.write(frames),
                               .type = writer_.string(type),
                               .amount = sample.weight,
                               .chance = sample.chance,
                               .stratum = sample.stratum};
    if (sample.event == Event::alloc) {
        write_allocation(pick);
    } else if (sample.event != Event::live && settings_.has(sample.event)) {
        writer_.pick(sample.event, pick);
    }
    if (sample.object.handle == 0) {
        if (sample.event == Event::live) writer_.death(now(), Event::live, pick);
    } else if (has_last_snapshot_) {
        handles_.release(sample.object.handle);
    } else {
        live_.add({pick, sample.object, recording::held_as(sample.event)});
    }
}

// `live` may have taken more than the recording's interval asks for.
void EventWriter::write_allocation(recording::Pick pick) {
    if (!settings_.has(Event::alloc)) return;
    if (source_.samples_by_size() && settings_.has(Event::live))
        pick.chance = thin(pick.chance, chance_of_object(pick.amount, settings_.alloc_interval), random_);
    if (pick.chance > 0) writer_.pick(Event::alloc, pick);
}

// Objects that have an age change only in collections, so a snapshot that follows one bears its time.
void EventWriter::write_snapshot_if_due(bool last) {
    const int64_t time = now();
    const bool changes_between = settings_.min_age == 0 || settings_.has(Event::malloc);
    const bool due = time - last_snapshot_ >= snapshot_period(time - started_, part_ns_);
    const bool wanted = std::exchange(snapshot_is_wanted_, false) || last;
    if (!wanted && !(due && (changes_between || collected_since_snapshot_))) return;
    live_.refresh();
    snapshot_.time = changes_between || wanted ? time : std::max(last_collection_, snapshot_.time);
    snapshot_.younger_bytes = static_cast<uint64_t>(source_.withheld_bytes());
    snapshot_.examined = examined_;
    live_.write_snapshot(writer_, snapshot_);
    has_last_snapshot_ = snapshot_.at_exit;
    last_snapshot_ = time;
    collected_since_snapshot_ = false;
}

void EventWriter::repeat_snapshot() {
    if (snapshot_.time != 0) live_.write_snapshot(writer_, snapshot_);
}

void EventWriter::release_objects() {
    queue_.drain([&](const RawSample& sample, std::span<const RawFrame>) {
        if (sample.object.handle != 0) handles_.release(sample.object.handle);
    });
    live_.clear();
}

}  // namespace perfgap::sampler
