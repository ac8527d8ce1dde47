#include "cli/open/explorer.h"

#include "base/compression.h"
#include "base/shell_words.h"
#include "cli/commands.h"
#include "cli/heap/commands.h"
#include "experiment/store/store.h"
#include "heap/sql/database.h"
#include "profile/formats/recording.h"
#include "profile/views/held.h"
#include "report/json_writer.h"
#include "report/view.h"

namespace perfgap::cli {
namespace {

constexpr size_t most_kept_profiles = 4;

// None of these starts a program, reaches a process or writes a file.
void add_served_commands(Command& root) {
    for (const auto add : {add_report, add_diff, add_top, add_callers, add_flame, add_timeline, add_memory, add_leaks})
        add(root);
    Command heap = root.subcommand("heap", "");
    add_heap_content_commands(heap);
    add_heap_retention_commands(heap);
}

std::string command_line_of(const serve::Question& question) {
    std::vector<std::string> words = question.words;
    if (question.with_figures) words.insert(std::ranges::find(words, "--"), {"--html", "page.html"});
    std::string line = "perfgap";
    for (const std::string& word : words) line += ' ' + typed_word(word);
    return line;
}

void describe(report::JsonWriter& json, answers::HeapDump& dump) {
    const heap::Description& description = dump.values().graph().description();
    json.key("kind").string("heap").key("ruby").value(description.is_ruby());
    json.key("hasValues").value(description.has_values || description.is_ruby());
    json.key("schema").string(heap::sql::describe_schema(description.runtime));
}

void describe(report::JsonWriter& json, const profile::Profile& recorded, const std::string& file) {
    const std::string usual = choose_event(recorded, "", file);
    std::vector<std::string> events{usual};
    for (const auto& [event, samples] : recorded.samples) {
        if (event != usual && !samples.empty()) events.push_back(event);
    }
    for (const recording::EventKind& kind : recording::event_kinds) {
        if (kind.is_held() && !recorded.snapshots.empty() && !held_at_end(recorded, event_of(kind)).empty())
            events.emplace_back(kind.name);
    }
    json.key("kind").string("profile").key("events").array(events, [&](const auto& event) { json.string(event); });
    const auto has_ledger = [](const profile::Process& process) { return !process.memory.empty(); };
    json.key("hasTimes").value(has_times(recorded)).key("hasLeaks").value(!recorded.snapshots.empty());
    json.key("isRecording").value(profile::is_recording(plain_start(MappedFile(file).bytes())));
    const profile::TimeRange whole = time_span(recorded), sampled = span_of_samples(recorded).value_or(whole);
    json.key("seconds").value(static_cast<double>(whole.end - whole.begin) / 1e9);
    json.key("firstSample").value(static_cast<double>(sampled.begin - whole.begin) / 1e9);
    json.key("hasLedger").value(std::ranges::any_of(recorded.processes, has_ledger));
}

}  // namespace

std::string Explorer::open(const std::string& file, const serve::Library::Progress& progress) {
    const std::shared_ptr<void> forget_progress(nullptr, [this](void*) { progress_ = nullptr; });
    progress_ = progress;
    given_.check(file);
    progress("reading", 0);
    report::JsonWriter json;
    json.open('{');
    if (std::filesystem::is_directory(file)) {
        std::vector<std::string> warnings;
        experiment::load_runs({file}, warnings);
        json.key("kind").string("runs");
    } else if (is_heap_dump(file)) {
        describe(json, *dump(file));
    } else {
        describe(json, kept_profile({file}, profile::Lines::not_needed), file);
    }
    return json.close('}').finish();
}

std::string Explorer::answer(const serve::Question& question) {
    question_ = question;
    parse_and_run(question.words, *this, add_served_commands);
    if (shown_.empty()) throw UsageError("that command gives no answer");
    return std::exchange(shown_, {});
}

void Explorer::prepare(const std::string& file) {
    given_.check(file);
    if (is_heap_dump(file)) dump(file)->complete_index();
}

OutputOptions Explorer::default_output() const {
    return {{.format = report::Format::html,
             .render = {.limit = 1000},
             .with_page = question_.with_figures,
             .is_explored = true}};
}

void Explorer::admit(const std::vector<std::string>& files) {
    for (const std::string& file : files) given_.check(file);
}

std::shared_ptr<answers::HeapDump> Explorer::dump(const std::string& name) {
    given_.check(name);
    const auto progress = [this](std::string_view stage, double done) {
        if (progress_) progress_(stage, done);
    };
    auto& kept = dumps_[name];
    if (!kept) kept = std::make_shared<answers::HeapDump>(name, [progress] { return progress; }, heap_notice);
    return kept;
}

// A copy, since filters work in place.
profile::Profile Explorer::profile(const std::vector<std::string>& files, profile::Lines lines) {
    const std::lock_guard lock(profiles_lock_);
    return kept_profile(files, lines);
}

const profile::Profile& Explorer::kept_profile(const std::vector<std::string>& files, profile::Lines lines) {
    const auto is_wanted = [&](const KeptProfile& kept) { return kept.files == files && kept.lines == lines; };
    if (const auto kept = std::ranges::find_if(profiles_, is_wanted); kept != profiles_.end()) {
        profiles_.splice(profiles_.begin(), profiles_, kept);
    } else {
        if (profiles_.size() == most_kept_profiles) profiles_.pop_back();
        profiles_.push_front({files, lines, profile::load_profiles(files, lines)});
    }
    return profiles_.front().profile;
}

void Explorer::show(const report::Document& document, const OutputOptions& options) {
    shown_ = report::render_view(document, options.render, command_line_of(question_));
}

}  // namespace perfgap::cli
