#include "experiment/store/store.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <re2/re2.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/user_folders.h"
#include "experiment/store/run_format.h"
#include "os/waiting.h"

namespace perfgap::experiment {
namespace {

namespace fs = std::filesystem;

constexpr const char* manifest_name = "experiment.json";
constexpr const char* code_name = "code.json";
constexpr const char* blocks_name = "blocks.jsonl";
constexpr const char* launches_name = "launches";
constexpr const char* follow_ups_name = "follow-ups.json";
constexpr const char* follow_up_folder_name = "follow-ups";
constexpr const char* methods_name = "methods.json";
constexpr size_t kept_automatic_directories = 20;

// Of one length, because the recording's path is in the command's environment, whose size can change its speed.
Path launch_file(const Path& directory, size_t number, const char* extension) {
    return directory / launches_name / fmt::format("{:06}.{}", number, extension);
}

void create_private_directory(const Path& directory) {
    std::error_code failure;
    fs::create_directories(directory.parent_path(), failure);
    if (failure) throw Error("cannot create {}: {}", directory.string(), failure.message());
    if (mkdir(directory.c_str(), 0700) != 0 && errno != EEXIST) throw_errno("cannot create {}", directory.string());
}

// Empty if another process has it.
Descriptor lock_directory(const Path& directory) {
    Descriptor lock(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!lock) throw_errno("cannot use {} as a run directory", directory.string());
    if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return {};
    return lock;
}

// Leaves alone what is in use, was named with --out, or cannot be read.
bool remove_if_automatic(const Path& directory) {
    try {
        const Descriptor lock = lock_directory(directory);
        return lock && read_manifest(directory / manifest_name).automatic && fs::remove_all(directory) > 0;
    } catch (const std::exception&) {
        return false;
    }
}

Path new_automatic_directory(const std::string& id, std::vector<std::string>& notices) {
    const auto state = user_state_folder();
    if (!state) throw Error("neither XDG_STATE_HOME nor HOME is set; give --out DIR");
    const Path root = *state / "runs";
    create_private_directory(root);

    static const RE2 automatic_name(R"(\d{8}-\d{6}-\w{6})");
    std::vector<std::pair<fs::file_time_type, Path>> by_age;
    std::error_code vanished;
    for (const fs::directory_entry& entry : fs::directory_iterator(root)) {
        if (RE2::FullMatch(entry.path().filename().string(), automatic_name)) {
            by_age.emplace_back(entry.last_write_time(vanished), entry.path());
        }
    }
    std::ranges::sort(by_age);
    for (size_t i = 0; i + kept_automatic_directories <= by_age.size(); ++i) {
        if (!remove_if_automatic(by_age[i].second)) continue;
        notices.push_back(
            fmt::format("Deleted {}: only the newest {} run directories are kept, and those named with --out",
                        by_age[i].second.string(), kept_automatic_directories));
    }
    return root / fmt::format("{:%Y%m%d-%H%M%S}-{:.6}", fmt::localtime(std::time(nullptr)), id);
}

bool holds_other_files(const Path& directory) {
    return std::ranges::any_of(fs::directory_iterator(directory), [](const fs::directory_entry& entry) {
        const std::string name = entry.path().filename();
        return name != "lost+found" && !name.starts_with("earlier-") &&
               !(name.starts_with(manifest_name) && name.ends_with(".tmp"));
    });
}

template <typename AnyLaunch>
bool has_a_place_in(const Experiment& experiment, const AnyLaunch& launch) {
    return std::ranges::count(experiment.variants, launch.variant, &Variant::name) == 1 &&
           std::ranges::count(experiment.option_sets, launch.option_set) == 1;
}

void load_follow_ups(const Path& directory, Manifest& manifest) {
    const Path file = directory / follow_ups_name;
    if (fs::exists(file)) read_follow_ups(file, directory / follow_up_folder_name, manifest);
    Experiment& experiment = manifest.experiment;
    for (const FollowUp& follow_up : experiment.follow_ups) {
        if (!has_a_place_in(experiment, follow_up)) throw Error("{} does not belong to this experiment", file.string());
    }
    if (fs::exists(directory / methods_name)) experiment.code_comparison = read_file(directory / methods_name);
}

bool belongs_to(const Manifest& manifest, const Launch& launch, int blocks) {
    return launch.block >= 0 && launch.block < blocks && has_a_place_in(manifest.experiment, launch);
}

void load_launch_files(const Path& directory, Manifest& manifest) {
    const int count = manifest.launch_files;
    if (count > 0 && !fs::exists(launch_file(directory, count - 1, "json"))) {
        throw Error("{} is missing", launch_file(directory, count - 1, "json").string());
    }
    manifest.experiment.launches.resize(count);
    parallel_for(count, [&](size_t number) {
        const Path file = launch_file(directory, number, "json");
        const Launch& launch = manifest.experiment.launches[number] = read_launch(file);
        if (!belongs_to(manifest, launch, manifest.tally.blocks))
            throw Error("{} does not belong to this experiment", file.string());
    });
}

// The blocks that the manifest counts were on the disk before it was, and must be there. Later ones count as far as
// they are whole. Returns the bytes of all that count.
size_t load_blocks(const Path& directory, Manifest& manifest) {
    constexpr size_t largest = size_t{4} << 30;
    const Path file = directory / blocks_name;
    const std::string text = fs::exists(file) ? read_file(file, largest) : "";
    const std::vector<std::string_view> lines = split(text, '\n');
    std::vector<std::optional<StoredBlock>> blocks(lines.empty() ? 0 : lines.size() - 1);
    parallel_for(blocks.size(), [&](size_t i) { blocks[i] = parse_block_line(lines[i], directory / launches_name); });
    std::vector<Launch>& launches = manifest.experiment.launches;
    size_t bytes = 0, whole = 0;
    for (std::optional<StoredBlock>& block : blocks) {
        const auto belongs = [&](const Launch& launch) { return belongs_to(manifest, launch, block->tally.blocks); };
        if (!block || std::cmp_not_equal(block->tally.launches, launches.size() + block->launches.size()) ||
            block->tally.blocks - int64_t{1} > manifest.tally.blocks || !std::ranges::all_of(block->launches, belongs))
            break;
        std::ranges::move(block->launches, std::back_inserter(launches));
        if (block->tally.blocks > manifest.tally.blocks) manifest.tally = block->tally;
        bytes += lines[whole++].size() + 1;
    }
    if (std::cmp_equal(launches.size(), manifest.tally.launches)) return bytes;
    if (!fs::exists(file)) throw Error("{} is missing", file.string());
    throw Error("{} is damaged in line {}", file.string(), whole + 1);
}

struct Stored {
    Manifest manifest;
    size_t blocks_bytes = 0;
};

Stored load_directory(const Path& directory) {
    if (!fs::exists(directory)) throw Error("cannot open {}: {}", directory.string(), std::strerror(ENOENT));
    if (!fs::exists(directory / manifest_name)) {
        throw Error("{} is not a run directory of perfgap compare: it has no {}", directory.string(), manifest_name);
    }
    Manifest manifest = read_manifest(directory / manifest_name);
    if (fs::exists(directory / code_name)) manifest.code = read_code(directory / code_name);
    const Experiment& experiment = manifest.experiment;
    const int count = manifest.tally.launches;
    if (manifest.launch_files < 0 || manifest.launch_files > count || experiment.variants.size() < 2 ||
        (experiment.option_sets.empty() && count > 0)) {
        throw Error("{} is damaged", (directory / manifest_name).string());
    }
    load_launch_files(directory, manifest);
    const size_t blocks_bytes = load_blocks(directory, manifest);
    load_follow_ups(directory, manifest);
    return {std::move(manifest), blocks_bytes};
}

bool are_the_same_methods(const std::map<std::string, Suspects>& first, const std::map<std::string, Suspects>& second) {
    return std::ranges::equal(first, second, [](const auto& one, const auto& other) {
        return one.first == other.first && std::ranges::is_permutation(one.second.isolated, other.second.isolated) &&
               std::ranges::is_permutation(one.second.counted, other.second.counted);
    });
}

// The first directory that has follow-ups decides which suspects count.
void append_follow_ups(Manifest& merged, Manifest& more) {
    Experiment& experiment = merged.experiment;
    if (experiment.follow_ups.empty()) merged.suspects = more.suspects;
    if (are_the_same_methods(merged.suspects, more.suspects))
        std::ranges::move(more.experiment.follow_ups, std::back_inserter(experiment.follow_ups));
    if (experiment.code_comparison.empty()) experiment.code_comparison = std::move(more.experiment.code_comparison);
}

void append(Manifest& merged, Manifest more) {
    Experiment& experiment = merged.experiment;
    for (Launch& launch : more.experiment.launches) {
        launch.block += merged.tally.blocks;
        experiment.launches.push_back(std::move(launch));
    }
    merged.tally.blocks += more.tally.blocks;
    experiment.stopped_by_precision |= more.experiment.stopped_by_precision;
    experiment.sequential |= more.experiment.sequential;
    for (const auto& [name, benchmark] : more.experiment.benchmarks) {
        for (const std::string& side : benchmark.sides) experiment.add_benchmark(name, benchmark, side);
    }
    experiment.extensions += more.experiment.extensions;
    experiment.failed_sides.merge(more.experiment.failed_sides);
    append_follow_ups(merged, more);
}

std::string runtime_difference(const Experiment& first, const Experiment& second) {
    const auto versions = [](const Experiment& experiment, const std::string& variant) {
        std::set<std::string> found;
        for (const Launch& launch : experiment.launches) {
            if (launch.variant != variant) continue;
            for (const Jvm& jvm : launch.jvms) found.insert(jvm.runtime.version);
        }
        return found;
    };
    for (const Variant& variant : first.variants) {
        const auto here = versions(first, variant.name), there = versions(second, variant.name);
        if (here == there || here.empty() || there.empty()) continue;
        return fmt::format("{} ran on {} in one and on {} in the other", variant.name, fmt::join(here, ", "),
                           fmt::join(there, ", "));
    }
    return {};
}

}  // namespace

Store::Store(const Path& directory, Manifest fresh) : manifest_(std::move(fresh)) {
    manifest_.automatic = directory.empty();
    directory_ = fs::absolute(directory.empty() ? new_automatic_directory(manifest_.id, notices_) : directory);
    if (!directory_.has_filename()) directory_ = directory_.parent_path();
    create_private_directory(directory_);
    lock_ = lock_directory(directory_);
    if (!lock_) throw Error("another perfgap is writing to {}; wait for it or use another --out", directory_.string());
    if (fs::exists(directory_ / manifest_name)) {
        resume();
    } else if (holds_other_files(directory_)) {
        throw Error("{} is not empty and is not a run directory; give --out a new directory", directory_.string());
    }
    // Without its manifest, a directory that has other files would not be known again.
    if (!fs::exists(directory_ / manifest_name)) save();
    blocks_ = Descriptor(open((directory_ / blocks_name).c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
    if (!blocks_ || ftruncate(blocks_.get(), static_cast<off_t>(blocks_bytes_)) != 0)
        throw_errno("cannot write {}", (directory_ / blocks_name).string());
    if (saved_text_.empty()) save();
    chmod((directory_ / manifest_name).c_str(), 0600);
    create_private_directory(directory_ / launches_name);
    remove_uncommitted();
}

Store::~Store() {
    fdatasync(blocks_.get());
    remove_uncommitted();
    std::error_code ignored;
    if (manifest_.automatic && manifest_.tally.blocks == 0) fs::remove_all(directory_, ignored);
}

void Store::resume() {
    auto [stored, blocks_bytes] = load_directory(directory_);
    if (stored.tally.blocks == 0) return;  // nothing to lose, as when a mistyped command has been put right
    // Version 1 recorded no code, and masked commands in another way.
    const std::string difference = stored.code.working_folder.empty() ? "" : design_difference(stored, manifest_);
    if (!difference.empty()) {
        throw Error("{} holds a different experiment: {}; use another --out", directory_.string(), difference);
    }
    if (const std::string change = change_since(stored.code, manifest_.code); !change.empty()) {
        set_aside(change);
        return;
    }
    stored.automatic = false;
    const bool stays_with_scores = !stored.experiment.benchmarks.empty() && !manifest_.experiment.metric_was_named;
    stored.experiment.primary_metric = stays_with_scores ? "score" : manifest_.experiment.primary_metric;
    stored.experiment.more_metrics = manifest_.experiment.more_metrics;
    stored.experiment.metric_was_named = manifest_.experiment.metric_was_named;
    stored.experiment.margin = manifest_.experiment.margin;
    stored.experiment.confidence = manifest_.experiment.confidence;
    manifest_ = std::move(stored);
    blocks_bytes_ = blocks_bytes;
}

void Store::set_aside(const std::string& reason) {
    Path earlier;
    for (int number = 1; earlier.empty() || fs::exists(earlier); ++number) {
        earlier = directory_ / fmt::format("earlier-{}", number);
    }
    create_private_directory(earlier);
    for (const char* name :
         {follow_ups_name, follow_up_folder_name, methods_name, launches_name, blocks_name, code_name, manifest_name}) {
        if (fs::exists(directory_ / name)) fs::rename(directory_ / name, earlier / name);
    }
    notices_.push_back(fmt::format("Starting afresh. The stored runs cannot be used, as {}; they are now in {}", reason,
                                   earlier.string()));
}

void Store::remove_uncommitted() const {
    static const RE2 launch_name(R"((\d+)\.(?:json|rec)(?:\.\d+\.tmp)?)");
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(directory_ / launches_name, ignored)) {
        int number = 0;
        if (RE2::FullMatch(entry.path().filename().string(), launch_name, &number) &&
            number >= manifest_.tally.launches) {
            fs::remove(entry.path(), ignored);
        }
    }
    if (manifest_.experiment.follow_ups.empty()) fs::remove_all(directory_ / follow_up_folder_name, ignored);
}

void Store::drop_follow_ups() {
    std::error_code ignored;  // what stays behind names another number of blocks, or is replaced
    for (const char* name : {follow_ups_name, follow_up_folder_name, methods_name})
        fs::remove_all(directory_ / name, ignored);
    manifest_.inquiry = Inquiry::not_begun;
    manifest_.suspects.clear();
    manifest_.experiment.follow_ups.clear();
    manifest_.experiment.code_comparison.clear();
}

Path Store::recording_path(size_t ahead) const {
    return launch_file(directory_, manifest_.tally.launches + uncommitted_.size() + ahead, "rec");
}

void Store::add(Launch launch) {
    launch.block = manifest_.tally.blocks;
    if (!launch.profiled) fs::remove(recording_path(0));
    uncommitted_.push_back(std::move(launch));
}

void Store::commit_block(double seconds, double next_block_seconds) {
    const auto any = [&](auto test) { return std::ranges::any_of(uncommitted_, test) ? 1 : 0; };
    const BlockCounts before = manifest_.tally;
    const BlockCounts tally{
        .blocks = before.blocks + 1,
        .launches = before.launches + static_cast<int>(uncommitted_.size()),
        .timed_blocks = before.timed_blocks + any([](const Launch& one) { return !one.discarded && one.was_timed(); }),
        .profiled_blocks = before.profiled_blocks + any([](const Launch& one) { return one.profiled.has_value(); }),
        .seconds = before.seconds + seconds,
        .block_seconds = next_block_seconds};
    // A block may be the first of a benchmark, say, and is of no use without what the manifest says of that.
    if (text_without_tally(manifest_) != saved_text_) save();
    append_block(tally);
    manifest_.tally = tally;
    std::ranges::move(uncommitted_, std::back_inserter(manifest_.experiment.launches));
    uncommitted_.clear();
    if (manifest_.inquiry != Inquiry::not_begun) drop_follow_ups();
    // From here on the block survives perfgap. Only a failure of the machine needs it on the disk, which takes longer
    // than a short command.
    constexpr double seconds_between_saves = 0.25;
    if (os::now() - saved_at_ >= seconds_between_saves) save();
}

void Store::append_block(const BlockCounts& tally) {
    const std::string line = block_line(tally, uncommitted_);
    try {
        write_all(blocks_.get(), line, directory_ / blocks_name);
    } catch (const Error&) {
        std::ignore = ftruncate(blocks_.get(), static_cast<off_t>(blocks_bytes_));
        throw;
    }
    blocks_bytes_ += line.size();
}

void Store::save() {
    if (blocks_ && fdatasync(blocks_.get()) != 0) throw_errno("cannot write {}", (directory_ / blocks_name).string());
    write_manifest(directory_ / manifest_name, manifest_);
    saved_text_ = text_without_tally(manifest_);
    saved_at_ = os::now();
}

void Store::save_code() const { write_code(directory_ / code_name, manifest_.code); }

Path Store::follow_up_recording(size_t number) const {
    create_private_directory(directory_ / follow_up_folder_name);
    return directory_ / follow_up_folder_name / fmt::format("{:06}.rec", number);
}

void Store::save_follow_ups() const {
    const std::string& comparison = manifest_.experiment.code_comparison;
    if (comparison.empty()) {
        fs::remove(directory_ / methods_name);
    } else {
        write_file(directory_ / methods_name, comparison);
    }
    write_follow_ups(directory_ / follow_ups_name, manifest_);
}

Experiment load_runs(const std::vector<Path>& directories, std::vector<std::string>& warnings) {
    std::optional<Manifest> merged;
    std::vector<std::string> shortfalls, unknown_code;
    std::map<std::string, std::string> names_by_id;
    for (const Path& directory : directories) {
        const std::string name = directory.string(), first = directories.front().string();
        Manifest manifest = load_directory(directory).manifest;
        if (const auto [other, is_new] = names_by_id.emplace(manifest.id, name); !is_new) {
            throw Error("{} and {} are the same runs, which must not count twice", other->second, name);
        }
        if (!manifest.finished) {
            shortfalls.push_back(
                fmt::format("{} is unfinished; it has {} complete blocks", name, manifest.tally.blocks));
        }
        if (const std::string change = change_in_own_files(manifest.code); !change.empty()) {
            shortfalls.push_back(fmt::format("{} since the runs in {} were made", change, name));
        }
        if (manifest.code.working_folder.empty()) {
            unknown_code.push_back(fmt::format("{} is from a release that did not record what code it ran", name));
        }
        if (!merged) {
            merged = std::move(manifest);
            continue;
        }
        if (const std::string difference = design_difference(*merged, manifest); !difference.empty()) {
            throw Error("{} and {} hold different experiments: {}", first, name, difference);
        }
        for (const std::string& difference : {runtime_difference(merged->experiment, manifest.experiment),
                                              difference_between(merged->code, manifest.code)}) {
            if (!difference.empty()) throw Error("{} and {} hold runs of different code: {}", first, name, difference);
        }
        append(*merged, std::move(manifest));
    }
    if (!merged || merged->tally.blocks == 0) throw Error("there is no complete block to report");
    std::ranges::copy(shortfalls, std::back_inserter(warnings));
    std::ranges::move(unknown_code, std::back_inserter(shortfalls));
    merged->experiment.shortfalls = std::move(shortfalls);
    return std::move(merged->experiment);
}

void add_notes(const Experiment& experiment, std::vector<std::string>& warnings) {
    for (const Launch& launch : experiment.launches) {
        for (const std::string& note : launch.notes) {
            if (std::ranges::find(warnings, note) == warnings.end()) warnings.push_back(note);
        }
    }
}

}  // namespace perfgap::experiment
