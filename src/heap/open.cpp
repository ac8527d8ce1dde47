#include "heap/open.h"

#include <fcntl.h>
#include <unistd.h>

#include <random>

#include "base/compression.h"
#include "heap/formats/core/core_reader.h"
#include "heap/formats/hprof/hprof_pieces.h"
#include "heap/index/build.h"
#include "heap/index/scratch.h"
#include "heap/index/seal.h"

namespace perfgap::heap {
namespace {

namespace fs = std::filesystem;

// Commands need to jump about in a dump, so the index of a compressed one holds a plain copy.
constexpr auto plain_copy = "plain";

Descriptor unnamed_copy() { return temporary_file(cache_folder()); }

std::string copy_name() { return "a copy of the dump in " + cache_folder().string(); }

DumpFile copy_of_stream(const Path& dump) {
    const Descriptor stream = open_for_reading(dump);
    DumpFile file{dump == "-" ? "standard input" : dump, unnamed_copy()};
    const std::string name = copy_name();
    std::string start;
    std::vector<char> block(1 << 20);
    while (const ssize_t size = TEMP_FAILURE_RETRY(read(stream.get(), block.data(), block.size()))) {
        if (size < 0) throw_errno("cannot read {}", file.name.string());
        if (start.size() < format_bytes_needed) {
            start.append(block.data(), size);
            if (start.size() >= format_bytes_needed && !is_compressed(start)) check_format(start, file.name);
        }
        write_all(file.plain.get(), {block.data(), static_cast<size_t>(size)}, name);
        file.size += size;
    }
    return file;
}

DumpFile open_dump(const Path& dump) {
    const std::optional<Path> file = file_of_dump(dump);
    return file ? DumpFile{*file, open_for_reading(*file), fs::file_size(*file)} : copy_of_stream(dump);
}

// `new_copy` is called only if the dump is compressed or in pieces.
DumpFile made_plain(DumpFile dump, const std::function<Descriptor()>& new_copy, const Progress& progress) {
    if (const std::vector<Path> pieces = hprof::pieces_of(dump.name); !pieces.empty()) {
        DumpFile joined{dump.name, new_copy()};
        hprof::join_pieces(pieces, joined, copy_name(), progress);
        return joined;
    }
    const MappedFile mapped(dump.plain, dump.name);
    if (!is_compressed(mapped.bytes())) return dump;
    DumpFile file{dump.name};
    const std::string name = copy_name();
    std::string chosen, first_start;
    bool is_packed_again = false;
    // An archive may also hold the logs that came with the dump.
    const auto wants = [&](const std::string& inner, std::string_view start) {
        if (first_start.empty()) first_start = start;
        if (!is_dump(start) && (!inner.empty() || start.size() >= format_bytes_needed)) return false;
        if (file.plain) throw Error("{} holds several dumps, {} and {}; unpack one", dump.name.string(), chosen, inner);
        chosen = inner;
        is_packed_again = !inner.empty() && is_compressed(start);
        file.plain = is_packed_again ? unnamed_copy() : new_copy();
        return true;
    };
    size_t released = 0;
    const auto consume = [&](std::string_view bytes, size_t input_read) {
        write_all(file.plain.get(), bytes, name);
        file.size += bytes.size();
        if (input_read > released) mapped.release(std::exchange(released, input_read), input_read);
        progress("decompressing", static_cast<double>(input_read) / static_cast<double>(mapped.bytes().size()));
    };
    unpack(mapped.bytes(), dump.name, largest_plain_dump(dump.size), {wants, consume});
    if (!file.plain) check_format(first_start, dump.name);
    return is_packed_again ? made_plain(std::move(file), new_copy, progress) : std::move(file);
}

// False if there is no index, or it is damaged.
bool take_up_index(const Path& index, const Path& dump) {
    try {
        if (!seal_holds(index, sources_of(dump))) return false;
        note_origin(index, dump);  // it may have been moved
        note_use(index);
        return true;
    } catch (const std::exception&) {
        return false;
    }
}

void build(const Path& dump, const Path& index, const Progress& progress) {
    const UnfinishedIndex unfinished(index);
    const Path& folder = unfinished.folder();
    note_origin(folder, dump);
    const auto new_copy = [&] {
        Descriptor copy(open((folder / plain_copy).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
        if (!copy) throw_errno("cannot write in {}", folder.string());
        return copy;
    };
    const DumpFile file = made_plain(open_dump(dump), new_copy, progress);
    Sealer sealer(folder, sources_of(dump));
    build_index(*open_reader(file, progress), folder, progress, {}, [&] { sealer.read_ahead(); });
    sealer.seal();
    if (index_folder_for(dump) != index)
        throw Error("{} changed while it was read; is it still being written?", dump.string());
    note_use(folder);
    fs::rename(folder, index);
}

Graph graph_of_file(const Path& dump, const Progress& progress, const Notice& notice) {
    const Path index = index_folder_for(dump);
    const bool is_there = take_up_index(index, dump);
    remove_stale_indexes(notice);
    if (!is_there) {
        const IndexLock lock(index);
        if (!take_up_index(index, dump)) {
            cache_limit();  // a wrong setting is reported before the work
            cache_folder(notice);
            if (fs::remove_all(index) > 0 && notice)
                notice(fmt::format("The index of {} is damaged or out of date, and is built again.", dump.string()));
            build(dump, index, progress);
            trim_cache(notice);
        }
    }
    return {index, MappedFile(fs::exists(index / plain_copy) ? index / plain_copy : dump)};
}

// Nothing would tell that a later stream is the same, so the index ends with the graph.
Graph graph_of_stream(const Path& dump, const Progress& progress, const Notice& notice) {
    struct PassingIndex {
        Path name = cache_folder() / fmt::format("stream-{}", std::random_device()());
        IndexLock lock{name};
        UnfinishedIndex index{name};
    };
    remove_stale_indexes(notice);
    const DumpFile file = made_plain(copy_of_stream(dump), unnamed_copy, progress);
    const auto passing = std::make_shared<PassingIndex>();
    build_index(*open_reader(file, progress), passing->index.folder(), progress);
    Graph graph(passing->index.folder(), MappedFile(file.plain, file.name));
    graph.index_owner = passing;
    return graph;
}

// For work that can do without an index, and so without a cache.
std::optional<Path> existing_index(const Path& dump, const Notice& notice) {
    try {
        const std::optional<Path> file = file_of_dump(dump);
        const bool is_there = file && take_up_index(index_folder_for(*file), *file);
        remove_stale_indexes(notice);
        if (is_there) return index_folder_for(*file);
    } catch (const Error&) {
        return std::nullopt;
    }
    return std::nullopt;
}

}  // namespace

std::optional<Path> file_of_dump(const Path& dump) {
    Path path = dump == "-" ? "/dev/stdin" : dump;
    if (access(path.c_str(), F_OK) != 0) throw_errno("cannot open {}", dump.string());
    if (fs::is_directory(path)) throw Error("{} is a folder, not a heap dump", dump.string());
    if (!fs::is_regular_file(path)) return std::nullopt;
    if (!path.native().starts_with("/dev/") && !path.native().starts_with("/proc/")) return path;
    std::error_code deleted;
    const Path file = fs::canonical(path, deleted);
    return deleted ? std::nullopt : std::optional(file);
}

Graph open_graph(const Path& dump, const Progress& progress, const Notice& notice) {
    const std::optional<Path> file = file_of_dump(dump);
    return file ? graph_of_file(*file, progress, notice) : graph_of_stream(dump, progress, notice);
}

Description describe(const Path& dump, const Progress& progress, const Notice& notice) {
    if (const auto index = existing_index(dump, notice)) return load_facts(*index).description;
    const DumpFile file = made_plain(open_dump(dump), unnamed_copy, progress);
    return open_reader(file, progress)->description();
}

void with_unindexed_core(const Path& dump, const Progress& progress, const Notice& notice,
                         const std::function<void(Reader&)>& use) {
    const std::optional<Path> core = file_of_dump(dump);
    if (!core || !is_core(MappedFile(*core).bytes()) || existing_index(dump, notice)) return;
    const DumpFile file = open_dump(dump);
    use(*open_reader(file, progress));
}

}  // namespace perfgap::heap
