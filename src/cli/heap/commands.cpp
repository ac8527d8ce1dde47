#include "cli/heap/commands.h"

#include <fmt/format.h>

#include "answers/heap/heap.h"
#include "base/compression.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "heap/sql/database.h"
#include "heap/take_dump.h"
#include "profile/formats/recording.h"

namespace perfgap::cli {
namespace {

using answers::HeapOrder;

// The place of a word among the choices, in any letter case. Throws a UsageError that lists them.
size_t choice_among(std::span<const std::string_view> choices, std::string_view word) {
    const auto found = std::ranges::find(choices, to_lower(word));
    if (found == choices.end()) throw UsageError("'{}' is not one of {}", word, fmt::join(choices, ", "));
    return found - choices.begin();
}

heap::CensusBy parse_census(std::string_view word) {
    return static_cast<heap::CensusBy>(choice_among(answers::census_names, word));
}

HeapOrder parse_census_order(std::string_view word) {
    constexpr std::array orders{HeapOrder::bytes, HeapOrder::objects, HeapOrder::retained};
    return orders[choice_among(std::to_array<std::string_view>({"bytes", "objects", "retained"}), word)];
}

HeapOrder parse_instance_order(std::string_view word) {
    constexpr std::array orders{HeapOrder::bytes, HeapOrder::retained};
    return orders[choice_among(std::to_array<std::string_view>({"bytes", "retained"}), word)];
}

bool parse_dominator_grouping(std::string_view word) {
    return choice_among(std::to_array<std::string_view>({"object", "class"}), word) == 1;
}

void add_named_states(heap::StateSet& states, const std::string& list) {
    std::vector<std::string_view> choices(heap::state_names.begin(), heap::state_names.end());
    choices.insert(choices.end(), {"live", "dead"});
    for (const std::string_view word : split(list, ',')) {
        const std::string_view choice = choices[choice_among(choices, trim(word))];
        for (size_t i = 0; i < states.size(); ++i) {
            const auto state = static_cast<heap::State>(i);
            if (choice == heap::state_names[i] || (choice == "live" && heap::is_live(state)) ||
                (choice == "dead" && state == heap::State::unreachable))
                states.set(i);
        }
    }
}

// A setter that adds the parts of "a,b".
Command::Setter appended_to(std::vector<std::string>& list) {
    return [&list](const std::string& text) {
        for (const std::string_view part : split(text, ',')) list.emplace_back(trim(part));
    };
}

constexpr auto class_help = "A class in any spelling, or a pattern such as 'java.util.*Map'";

void add_class_options(Command& command, answers::ClassChoice& choice, bool with_conditions) {
    command.flag("--subclasses", "Include the class's subclasses", choice.subclasses);
    if (with_conditions) {
        command.option("--where", "CONDITION", "Such as 'size>100', 'owner.name=Ada' or 'key~^tmp'; may be repeated",
                       [&choice](const std::string& condition) { choice.conditions.push_back(condition); });
    }
    command
        .option("--site", "PATTERN", "Ruby: only objects allocated there, such as cart.rb:12 or app/models",
                choice.site)
        .option("--generation", "RANGE", "Ruby: only objects allocated when GC.count was such as 12, 12-20 or 12-",
                choice.generations);
}

void add_loader_option(Command& command, answers::ClassChoice& choice) {
    command.option("--loader", "ADDRESS", "Only classes of this class loader, or of 'boot'", choice.loader);
}

void add_skip_option(Command& command, answers::HeapRequest& request) {
    command.option("--skip", "N", "Pass over the first rows of the long tables, or of the one that --table names",
                   parsed(request.skip, parse_count));
}

// A command whose first argument is a dump.
template <typename Request>
struct DumpCommand : Command {
    const std::shared_ptr<Request> request = std::make_shared<Request>();
    const std::shared_ptr<std::string> dump = std::make_shared<std::string>();

    DumpCommand(Command& heap, const std::string& name, const std::string& description)
        : Command(heap.subcommand(name, description)) {
        argument("DUMP", *dump, "A heap dump");
        if constexpr (std::derived_from<Request, answers::RetentionRequest>)
            flag("--values", "Also show what strings, boxes and arrays hold", request->values);
    }

    void answer_by(report::Document (*answer)(answers::HeapDump&, const Request&)) {
        answer_with(*this, request, [answer, &files = front_end(), name = dump](const Request& asked) {
            return answer(*files.dump(*name), asked);
        });
    }
};

void add_heap_histogram(Command& heap) {
    DumpCommand<answers::HistogramRequest> command(
        heap, "histogram", "Count objects and bytes by class, package, loader or allocation site");
    answers::HistogramRequest& request = *command.request;
    command.argument("CLASS", request.classes.name, class_help, false)
        .flag("--live", "Add live objects and retained bytes, and order by live ones", request.live)
        .flag("--layout", "Show each class's header, fields and padding", request.layout)
        .option("--by", "class|package|loader|site|file|gem|generation",
                "What a row stands for (default class); the last four are for Ruby", parsed(request.by, parse_census))
        .option("--sort", "ORDER", "bytes (default), objects or retained", parsed(request.order, parse_census_order));
    add_class_options(command, request.classes, false);
    command.option("--package", "NAME", "Only classes of this package, as --by package names it",
                   request.classes.package);
    add_loader_option(command, request.classes);
    add_skip_option(command, request);
    command.answer_by(answers::heap_histogram);
}

void add_heap_instances(Command& heap) {
    DumpCommand<answers::InstancesRequest> command(heap, "instances",
                                                   "List a class's instances, and say which are live");
    answers::InstancesRequest& request = *command.request;
    command.argument("CLASS", request.classes.name, class_help);
    add_class_options(command, request.classes, true);
    command
        .option("--state", "STATE,...", "live, strong, soft, weak, finalizer, phantom, unreachable or unknown",
                [&request](const std::string& list) { add_named_states(request.states, list); })
        .option("--fields", "PATH,...", "Add a column for each of these fields", appended_to(request.fields))
        .option("--sort", "ORDER", "bytes or retained, largest first (default: as in the dump)",
                parsed(request.order, parse_instance_order))
        .flag("--retained", "Show retained sizes for a core too, which needs its index", request.retained);
    add_loader_option(command, request.classes);
    add_skip_option(command, request);
    command.answer_by(answers::heap_instances);
}

// The last word is a class unless it is a file, or is named like a dump.
bool ends_with_a_class(const std::vector<std::string>& words) {
    constexpr auto extensions = std::to_array<std::string_view>({".hprof", ".phd", ".json", ".txt", ".gz", ".zst"});
    std::error_code not_a_file;
    return words.size() > 1 && !std::filesystem::is_regular_file(words.back(), not_a_file) &&
           std::ranges::count(extensions, Path(words.back()).extension().string()) == 0;
}

void add_heap_duplicates(Command& heap) {
    const auto request = std::make_shared<answers::DuplicatesRequest>();
    const auto words = std::make_shared<std::vector<std::string>>();
    Command command = heap.subcommand("duplicates", "Find equal objects, and what interning them would save");
    command.arguments("DUMP", *words, "Heap dumps, and then a class (default: strings, arrays and boxes)")
        .option("--by", "PATH,...", "Compare only these fields, such as name or owner.id", appended_to(request->by))
        .flag("--deep", "Compare all that each object retains, such as the entries of a map", request->deep)
        .flag("--all", "Include objects that are not known to be live", request->all);
    add_class_options(command, request->classes, true);
    add_skip_option(command, *request);
    answer_with(command, request, [words, &files = command.front_end()](answers::DuplicatesRequest asked) {
        if (ends_with_a_class(*words)) {
            asked.classes.name = words->back();
            words->pop_back();
        }
        std::vector<std::shared_ptr<answers::HeapDump>> dumps(words->size());
        std::ranges::transform(*words, dumps.begin(), std::bind_front(&FrontEnd::dump, &files));
        return answers::heap_duplicates(std::move(dumps), asked);
    });
}

void add_heap_diff(Command& heap) {
    const auto request = std::make_shared<answers::HeapDiffRequest>();
    const auto dumps = std::make_shared<std::pair<std::string, std::string>>();
    Command command = heap.subcommand("diff", "Compare the live objects of two dumps by holder and by class");
    command.argument("DUMP_A", dumps->first, "The earlier dump")
        .argument("DUMP_B", dumps->second, "The later dump")
        .option("--by", "class|loader|site|file|gem|generation",
                "What a row stands for (default class); the last four are for Ruby", parsed(request->by, parse_census))
        .flag("--all", "Count dead objects too, which needs no index", request->all);
    answer_with(command, request, [dumps, &files = command.front_end()](const answers::HeapDiffRequest& asked) {
        return answers::heap_diff(files.dump(dumps->first), files.dump(dumps->second), asked);
    });
}

void add_heap_report(Command& heap) {
    DumpCommand<answers::RetentionRequest> command(heap, "report",
                                                   "Write one page with leak suspects, a treemap, classes and threads");
    const auto output = std::make_shared<OutputOptions>();
    add_output_options(command, *output);
    add_page_option(command, *output);
    command.footer("Without --values the report holds no values of the program's, and no names of threads.")
        .action([request = command.request, dump = command.dump, output, &front_end = command.front_end()] {
            request->presentation = *output;
            output->headline_only =
                output->with_page && output->format == report::Format::text && !output->render.table;
            emit(answers::heap_report(*front_end.dump(*dump), *request), *output);
            front_end.tell(output->with_page ? "Wrote " + output->html_file
                                             : "Add -o report.html for a page with a treemap.");
            return 0;
        });
}

struct HeapDumpOptions : heap::DumpRequest {
    std::string pid_text;
};

int run_heap_dump(HeapDumpOptions options) {
    if (options.file.empty() || options.file == "-") throw UsageError("name the file to write, as in -o app.hprof");
    options.pid = parse_count(options.pid_text);
    heap::take_dump(options, heap_progress());
    tell_user(fmt::format("Wrote {} ({}). It holds all of the program's data, so only you may read it.",
                          options.file.string(), format_bytes(std::filesystem::file_size(options.file))));
    return 0;
}

void add_heap_dump(Command& heap) {
    const auto options = std::make_shared<HeapDumpOptions>();
    heap.subcommand("dump", "Take a dump of a running JVM or a recorded Ruby, which pauses meanwhile")
        .argument("PID", options->pid_text, "The process")
        .option("-o,--output", "FILE",
                "The file to write; compressed if it ends in .gz. OpenJ9 writes a core, or PHD if it ends in .phd",
                parsed(options->file, std::identity()))
        .flag("--all", "Keep dead objects: do not collect garbage first", options->keep_dead_objects)
        .flag("--force", "Replace FILE if it is an earlier dump", options->overwrite)
        .option("--via", "FOLDER", "Where the process writes the dump first, in its own file system",
                parsed(options->via, std::identity()))
        .option("--timeout", "TIME", "How long to wait for the dump (default 1h)",
                parsed(options->seconds, parse_seconds))
        .action([options] { return run_heap_dump(*options); });
}

void add_heap_cache(Command& heap) {
    const auto request = std::make_shared<answers::HeapCacheRequest>();
    Command command = heap.subcommand("cache", "List or remove the indexes of dumps");
    command.flag("--clear", "Remove them; the dumps stay", request->clear);
    answer_with(command, request, [](const auto& asked) { return answers::heap_cache(asked, heap_notice); });
}

}  // namespace

bool is_heap_dump(const std::string& file) {
    std::error_code absent;
    if (!std::filesystem::is_regular_file(file, absent)) return false;
    const MappedFile mapped(file);
    struct Found : std::exception {};
    const auto look_at = [](const std::string& /*name*/, std::string_view start) {
        return !profile::is_recording(start) && heap::is_dump(start) ? throw Found() : false;
    };
    try {
        if (is_compressed(mapped.bytes()))
            unpack(mapped.bytes(), file, heap::largest_plain_dump(mapped.bytes().size()), {look_at});
        return look_at("", mapped.bytes());
    } catch (const Found&) {
        return true;
    }
}

void add_heap_content_commands(Command& heap) {
    DumpCommand<answers::HeapRequest>(heap, "summary", "Give a dump's size, and how much of it is live")
        .answer_by(answers::heap_summary);
    add_heap_histogram(heap);
    add_heap_instances(heap);
    add_heap_duplicates(heap);

    DumpCommand<answers::ShowRequest> show(heap, "show", "Show an object's fields, contents and referrers");
    show.argument("ADDRESS", show.request->address, "Such as 0x7f3a10, or the name of a class for its static fields");
    add_skip_option(show, *show.request);
    show.answer_by(answers::heap_show);

    DumpCommand<answers::CollectionsRequest> collections(heap, "collections",
                                                         "Find empty and sparse collections and arrays");
    collections.option("--fill", "PERCENT", "Sparse means less full than this (default 33%)",
                       parsed(collections.request->least_fill, parse_fraction));
    collections.answer_by(answers::heap_collections);

    add_heap_diff(heap);

    DumpCommand<answers::SqlRequest> sql(heap, "sql", "Query objects, fields, references and dominators with SQLite");
    sql.argument("STATEMENT", sql.request->statement, "Such as 'SELECT * FROM objects ORDER BY retained DESC LIMIT 5'")
        .footer(heap::sql::describe_schema());
    add_skip_option(sql, *sql.request);
    sql.answer_by(answers::heap_sql);

    DumpCommand<answers::HeapRequest>(heap, "index", "Complete a dump's index, so that each step of browsing is quick")
        .answer_by(answers::heap_index);
}

void add_heap_retention_commands(Command& heap) {
    DumpCommand<answers::DominatorsRequest> tree(heap, "dominators",
                                                 "Show what retains the most memory, as a list or a tree");
    tree.answer_by(answers::heap_dominators);
    tree.argument("ADDRESS", tree.request->address, "Start at this object and not at the GC roots", false)
        .option("--depth", "N", "Show a tree of so many levels", parsed(tree.request->depth, parse_count))
        .option("--threshold", "PERCENT", "In a tree, sum up objects that retain less of its whole (default 1%)",
                parsed(tree.request->least_share, parse_fraction))
        .option("--by", "WHAT", "object (default) or class", parsed(tree.request->by_class, parse_dominator_grouping))
        .flag("--chains", "Take a chain, such as a linked list, for one object", tree.request->fold_chains);
    add_skip_option(tree, *tree.request);

    DumpCommand<answers::RootPathRequest> path(heap, "path",
                                               "Show the references that lead from a GC root to an object");
    path.answer_by(answers::heap_path);
    path.argument("ADDRESS", path.request->address, "The object")
        .option("--paths", "N", "Show up to so many different paths, strongest first (default 1)",
                parsed(path.request->paths, parse_count));

    DumpCommand<answers::HoldersRequest> holders(heap, "holders", "Show which fields hold the objects of a class");
    holders.answer_by(answers::heap_holders);
    holders.argument("CLASS", holders.request->classes.name, class_help)
        .flag("--subclasses", "Include the class's subclasses", holders.request->classes.subclasses);
    add_loader_option(holders, holders.request->classes);

    DumpCommand<answers::HeapThreadsRequest> threads(heap, "threads",
                                                     "Show the threads, their stacks and what each retains");
    threads.answer_by(answers::heap_threads);
    threads.argument("THREAD", threads.request->thread, "Only threads with this in their name, or at this address",
                     false);
    add_skip_option(threads, *threads.request);

    DumpCommand<answers::HeapLeaksRequest> leaks(heap, "leaks", "Find where memory accumulates, and what keeps it");
    leaks.answer_by(answers::heap_leaks);
    leaks
        .option("--threshold", "PERCENT", "The share of the heap that makes a suspect (default 10%)",
                parsed(leaks.request->least_share, parse_fraction))
        .option("--min-size", "SIZE", "The least that a suspect retains (default 1m)",
                parsed(leaks.request->least_bytes, parse_bytes));

    add_heap_report(heap);
}

void add_heap(Command& root) {
    Command heap = root.subcommand("heap", "Find, count and explain the objects in a heap dump");
    add_heap_content_commands(heap);
    add_heap_shell(heap);
    add_heap_retention_commands(heap);
    add_heap_dump(heap);
    add_heap_cache(heap);
}

}  // namespace perfgap::cli
