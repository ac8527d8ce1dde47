#include "changes/ruby/definitions.h"

#include <charconv>
#include <deque>
#include <fstream>

#include "base/parallel.h"
#include "base/scratch_folder.h"
#include "os/processes/process_tree.h"
#include "os/waiting.h"

namespace perfgap::changes {
namespace {

constexpr std::string_view outline_script =
#include "outline_script.inc"
    ;

uint32_t take_number(std::string_view& text) {
    uint32_t number = 0;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
    text.remove_prefix(std::min<size_t>(end - text.data() + 1, text.size()));
    return number;
}

// outline.rb describes the records.
void add_record(char kind, std::string_view text, Definitions& definitions) {
    if (kind == 'D') {
        Definition& definition = definitions.emplace_back();
        definition.body.place.line = take_number(text);
        definition.last_line = take_number(text);
        definition.body.name = text;
    } else if (!definitions.empty()) {
        Body& body = definitions.back().body;
        if (kind == 't') {
            const uint32_t line = take_number(text);
            body.steps.push_back({digest_of_text(text), line});
        } else {
            body.mentions.emplace_back(text);
            if (kind == 'f') body.place.fields.emplace_back(text.substr(0, text.find('=')));
        }
    }
}

std::vector<std::optional<Definitions>> read_outlines(const Path& output) {
    std::vector<std::optional<Definitions>> files;
    std::optional<Definitions> file = Definitions();
    std::ifstream records(output, std::ios::binary);
    for (std::string record; std::getline(records, record, '\0') && !record.empty();) {
        if (record == "F" || record == "X") {
            files.push_back(std::exchange(file, Definitions()));
            if (record == "X") files.back().reset();
        } else {
            add_record(record[0], std::string_view(record).substr(1), *file);
        }
    }
    return files;
}

}  // namespace

std::vector<std::optional<Definitions>> read_definitions(const Path& ruby, std::span<const Path> files) {
    constexpr size_t files_worth_a_process = 20;
    if (files.empty()) return {};
    const size_t parts = std::min(usable_cpus(), 1 + files.size() / files_worth_a_process);
    const ScratchFolder folder;
    write_file(folder.path() / "outline.rb", outline_script);
    os::Environment environment = os::inherited_environment();
    environment["PERFGAP_RUBY"] = ruby;
    environment.erase("RUBYLIB");
    std::deque<os::ProcessTree> parsers;
    for (size_t part = 0; part < parts; ++part) {
        std::string names;
        for (size_t i = part; i < files.size(); i += parts) names += files[i].native() + '\0';
        write_file(folder.path() / fmt::format("{}.in", part), names);
        const auto command =
            fmt::format(R"(exec "$PERFGAP_RUBY" --disable=gems,rubyopt outline.rb <{0}.in >{0}.out)", part);
        parsers.emplace_back(os::Invocation{command, environment, folder.path()}).start();
    }
    for (const os::ProcessTree& parser : parsers) os::wait_until([&] { return parser.state().ended; });
    std::vector<std::optional<Definitions>> definitions(files.size());
    parallel_for(parts, [&](size_t part) {
        auto outlines = read_outlines(folder.path() / fmt::format("{}.out", part));
        for (size_t i = 0; i < outlines.size(); ++i) definitions.at(part + i * parts) = std::move(outlines[i]);
    });
    return definitions;
}

}  // namespace perfgap::changes
