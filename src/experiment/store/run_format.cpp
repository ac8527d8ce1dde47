#include "experiment/store/run_format.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

// The members' names are the keys in the files, so renaming one needs a new version of the format.
namespace perfgap {

NLOHMANN_JSON_SERIALIZE_ENUM(Unit,
                             {{Unit::number, ""}, {Unit::seconds, "s"}, {Unit::bytes, "B"}, {Unit::per_second, "1/s"}})

}  // namespace perfgap

namespace perfgap::profile {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Runtime, name, version, collector, processors, flags)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TimeRange, begin, end)

}  // namespace perfgap::profile

namespace perfgap::experiment {

NLOHMANN_JSON_SERIALIZE_ENUM(Doubt, {{Doubt::too_many_errors, "too_many_errors"},
                                     {Doubt::some_errors, "some_errors"},
                                     {Doubt::never_settled, "never_settled"},
                                     {Doubt::warm_up_ran_out, "warm_up_ran_out"},
                                     {Doubt::load_generator_saturated, "load_generator_saturated"},
                                     {Doubt::unequal_loads, "unequal_loads"},
                                     {Doubt::reports_rate, "reports_rate"},
                                     {Doubt::options_unused, "options_unused"},
                                     {Doubt::left_running, "left_running"},
                                     {Doubt::build_unused, "build_unused"}})
NLOHMANN_JSON_SERIALIZE_ENUM(UsedFile::Kind, {{UsedFile::code, "code"},
                                              {UsedFile::input, "input"},
                                              {UsedFile::classes, "classes"},
                                              {UsedFile::sources, "sources"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UsedFile, kind, digest, made, sides)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CodeRecord, working_folder, programs, variables, files, complete)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Variant, name, command, revision)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Benchmark, source, unit, higher_is_better, sides)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Machine, cpu, cpus, kernel)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Jvm, name, runtime)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LoadPoint, seconds, throughput, measured)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProfiledPart, range, operations, cpu_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, block, variant, option_set, discarded, metrics, load, doubts, notes,
                                   failure_signs, jvms, machine, load_average, started, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Suspects, isolated, counted, profiles)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FollowUp, variant, option_set, isolated, calls)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Experiment, server, side_by_side, variants, option_sets, primary_metric,
                                   metric_was_named, margin, confidence, stopped_by_precision, extensions, failed_sides,
                                   more_metrics, sequential, benchmarks, runs_jmh)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BlockCounts, blocks, launches, timed_blocks, profiled_blocks, seconds, block_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest, id, design, fingerprint, seed, tally, launch_files, finished, automatic,
                                   experiment)

namespace {

using Json = nlohmann::json;

constexpr const char* format_name = "perfgap-runs";
constexpr int format_version = 4;

void write_json(const Path& file, const Json& json) {
    write_file(file, json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n');
}

template <typename Convert>
auto read_json(const Path& file, Convert convert) {
    constexpr size_t largest = 64 << 20;
    try {
        return convert(Json::parse(read_file(file, largest)));
    } catch (const Json::exception& error) {
        throw Error("{} is damaged: {}", file.string(), error.what());
    }
}

void add_profiled(const std::optional<ProfiledPart>& profiled, Json& launch) {
    if (!profiled) return;
    launch["profiled"] = *profiled;
    launch["profiled"]["recording"] = profiled->recording.filename().string();
}

std::optional<ProfiledPart> profiled_in(const Json& launch, const Path& folder) {
    if (!launch.contains("profiled")) return std::nullopt;
    auto profiled = launch["profiled"].get<ProfiledPart>();
    profiled.recording = folder / Path(launch["profiled"].at("recording").get<std::string>()).filename();
    return profiled;
}

Json json_of(const Launch& launch) {
    Json json = launch;
    if (launch.shared_cache_filled > 0) json["shared_cache_filled"] = launch.shared_cache_filled;
    if (launch.cpus_wanted > 0) json.update({{"cpus_used", launch.cpus_used}, {"cpus_wanted", launch.cpus_wanted}});
    if (launch.peak_memory) {
        for (const profile::MemoryPart part : recording::all_memory_parts)
            json["peak_memory"][std::string(words_of(part).name)] = (*launch.peak_memory)[part];
    }
    add_profiled(launch.profiled, json);
    return json;
}

Launch launch_in(Json& json, const Path& folder_of_recordings) {
    json.emplace("failure_signs", Json::array());  // not in version 1
    auto launch = json.get<Launch>();
    launch.shared_cache_filled = json.value("shared_cache_filled", 0.0);
    launch.cpus_used = json.value("cpus_used", 0.0);
    launch.cpus_wanted = json.value("cpus_wanted", 0.0);
    if (json.contains("peak_memory")) {
        profile::MemoryBytes& bytes = launch.peak_memory.emplace();
        for (const profile::MemoryPart part : recording::all_memory_parts)
            bytes[part] = json["peak_memory"].value(std::string(words_of(part).name), 0.0);
    }
    launch.profiled = profiled_in(json, folder_of_recordings);
    return launch;
}

}  // namespace

std::string text_without_tally(const Manifest& manifest) {
    Json json = manifest;
    json.erase("tally");
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void write_manifest(const Path& file, const Manifest& manifest) {
    Json json = manifest;
    json["format"] = format_name;
    json["version"] = format_version;
    write_json(file, json);
}

Manifest read_manifest(const Path& file) {
    return read_json(file, [&](Json json) {
        if (!json.contains("format") || json["format"] != format_name) {
            throw Error("{} was not written by perfgap", file.string());
        }
        if (const int version = json.at("version"); version > format_version) {
            throw Error("{} has format version {}, but this perfgap reads only up to version {}; use a newer perfgap",
                        file.string(), version, format_version);
        }
        if (json.at("version") < 4) json["launch_files"] = json.at("tally").at("launches");
        // Version 1 has none of these, and version 2 only the first two.
        Json& experiment = json.at("experiment");
        experiment.emplace("metric_was_named", false);
        experiment.emplace("failed_sides", Json::array());
        experiment.emplace("more_metrics", Json::array());
        experiment.emplace("sequential", false);
        experiment.emplace("benchmarks", Json::object());
        experiment.emplace("runs_jmh", false);
        for (Json& variant : experiment.at("variants")) variant.emplace("revision", "");
        return json.get<Manifest>();
    });
}

void write_code(const Path& file, const CodeRecord& code) { write_json(file, code); }

CodeRecord read_code(const Path& file) {
    return read_json(file, [](const Json& json) { return json.get<CodeRecord>(); });
}

Launch read_launch(const Path& file) {
    return read_json(file, [&](Json json) { return launch_in(json, file.parent_path()); });
}

std::string block_line(const BlockCounts& tally, const std::vector<Launch>& launches) {
    Json block{{"tally", tally}, {"launches", Json::array()}};
    for (const Launch& launch : launches) block["launches"].push_back(json_of(launch));
    return block.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::optional<StoredBlock> parse_block_line(std::string_view line, const Path& folder_of_recordings) {
    try {
        Json json = Json::parse(line);
        StoredBlock block{json.at("tally").get<BlockCounts>()};
        for (Json& launch : json.at("launches")) block.launches.push_back(launch_in(launch, folder_of_recordings));
        return block;
    } catch (const Json::exception&) {
        return std::nullopt;
    }
}

void write_follow_ups(const Path& file, const Manifest& manifest) {
    Json launches = Json::array();
    for (const FollowUp& follow_up : manifest.experiment.follow_ups)
        add_profiled(follow_up.profiled, launches.emplace_back(follow_up));
    write_json(file, {{"blocks", manifest.tally.blocks},
                      {"suspects", manifest.suspects},
                      {"finished", manifest.inquiry == Inquiry::followed_up},
                      {"launches", launches}});
}

void read_follow_ups(const Path& file, const Path& folder_of_recordings, Manifest& manifest) {
    read_json(file, [&](const Json& json) {
        if (json.at("blocks").get<int>() != manifest.tally.blocks) return;
        json.at("suspects").get_to(manifest.suspects);
        manifest.inquiry = json.at("finished").get<bool>() ? Inquiry::followed_up : Inquiry::has_suspects;
        for (const Json& launch : json.at("launches")) {
            manifest.experiment.follow_ups.push_back(launch.get<FollowUp>());
            manifest.experiment.follow_ups.back().profiled = profiled_in(launch, folder_of_recordings);
        }
    });
}

}  // namespace perfgap::experiment
