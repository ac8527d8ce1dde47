#include <cstdio>

#include "base/text.h"
#include "base/units.h"
#include "cli/heap/heap_commands.h"
#include "cli/output.h"
#include "heap/index/cache.h"
#include "heap/take_dump.h"

namespace perfgap::cli {
namespace {

struct HeapDumpOptions {
    std::string pid, file, via;
    heap::DumpRequest request;
};

int run_heap_dump(const HeapDumpOptions& options) {
    if (options.file.empty() || options.file == "-") throw UsageError("name the file to write, as in -o app.hprof");
    heap::DumpRequest request = options.request;
    request.pid = parse_count(options.pid);
    request.file = options.file;
    request.via = options.via;
    heap::take_dump(request, heap_progress());
    std::fprintf(stderr, "Wrote %s (%s). It holds all of the program's data, so only you may read it.\n",
                 printable(options.file).c_str(), format_bytes(std::filesystem::file_size(request.file)).c_str());
    return 0;
}

void add_heap_dump(Command& heap) {
    const auto options = std::make_shared<HeapDumpOptions>();
    heap.subcommand("dump", "Take a dump of a running JVM, which pauses meanwhile")
        .argument("PID", options->pid, "The JVM's process")
        .option("-o,--output", "FILE",
                "The file to write; compressed if it ends in .gz. OpenJ9 writes a core, or PHD if it ends in .phd",
                options->file)
        .flag("--all", "Keep dead objects: do not collect garbage first", options->request.keep_dead_objects)
        .flag("--force", "Replace FILE if it is an earlier dump", options->request.overwrite)
        .option("--via", "FOLDER", "Where the JVM writes the dump first, in its own file system", options->via)
        .option("--timeout", "TIME", "How long to wait for the JVM (default 1h)",
                parsed(options->request.seconds, parse_seconds))
        .action([options] { return run_heap_dump(*options); });
}

struct HeapCacheOptions {
    bool clear = false;
    OutputOptions output;
};

int run_heap_cache(const HeapCacheOptions& options) {
    report::Document document{.title = "Heap indexes"};
    report::Table table{
        .key = "indexes",
        .title = "Indexes",
        .columns = {{"dump", "Dump"}, {"bytes", "Size"}, {"state", "State"}, {"folder", "", report::Audience::scripts}},
        .default_limit = 0};
    int64_t count = 0, bytes = 0;
    if (!options.clear) heap::remove_stale_indexes(heap_notice);
    for (const heap::CachedIndex& index : heap::list_indexes()) {
        const uint64_t size = index.bytes();
        const bool in_use = options.clear && !heap::remove_index(index);
        if (in_use)
            document.warnings.push_back(fmt::format("the index of {} is being built, and stays", index.dump.string()));
        const char* state = in_use ? "being built" : options.clear ? "removed" : index.stale ? "stale" : "current";
        table.rows.push_back(
            {report::text(index.dump), report::bytes(size), report::text(state), report::text(index.folder)});
        count += in_use ? 0 : 1;
        bytes += in_use ? 0 : size;
    }
    document.headline = {fmt::format("{} {} {} ({}) in {}.", options.clear ? "Removed" : "Found", count,
                                     count == 1 ? "index" : "indexes", format_bytes(bytes),
                                     heap::cache_folder().string())};
    document.summary = {{"indexes", "", report::count(count)},
                        {"bytes", "", report::bytes(bytes)},
                        {"limit_bytes", "Limit", report::bytes(heap::cache_limit())}};
    document.tables.push_back(std::move(table));
    emit(document, options.output);
    return 0;
}

void add_heap_cache(Command& heap) {
    const auto options = std::make_shared<HeapCacheOptions>();
    Command command = heap.subcommand("cache", "List or remove the indexes of dumps");
    command.flag("--clear", "Remove them; the dumps stay", options->clear);
    add_output_options(command, options->output);
    command.action([options] { return run_heap_cache(*options); });
}

}  // namespace

void add_heap_file_commands(Command& heap) {
    add_heap_dump(heap);
    add_heap_cache(heap);
}

}  // namespace perfgap::cli
