#include "heap/reader.h"

#include "base/compression.h"
#include "base/error.h"
#include "base/other_formats.h"
#include "heap/formats/core/core_reader.h"
#include "heap/formats/cursor.h"
#include "heap/formats/hprof/hprof_pieces.h"
#include "heap/formats/hprof/hprof_reader.h"
#include "heap/formats/openj9/classic_reader.h"
#include "heap/formats/openj9/javacore.h"
#include "heap/formats/openj9/phd_reader.h"
#include "heap/formats/openj9/phd_records.h"
#include "heap/formats/ruby/ruby_reader.h"

namespace perfgap::heap {
namespace {

using Opener = std::unique_ptr<Reader> (*)(const DumpFile&, const Progress&);

Opener find_opener(std::string_view start) {
    if (start.starts_with("JAVA PROFILE ")) return open_hprof;
    if (start.starts_with(phd::signature)) return open_phd;
    if (is_core(start)) return open_core;
    if (is_ruby_dump(start)) return open_ruby_dump;
    return is_classic_dump(start) ? open_classic_dump : nullptr;
}

Opener opener_for(std::string_view start, const Path& name) {
    if (const Opener opener = find_opener(start)) return opener;
    refuse_by_name(start, name);
    throw Error(
        "{} is not a heap dump that perfgap knows: expected HPROF, PHD, a classic OpenJ9 dump, a core of OpenJ9 or the "
        "output of Ruby's ObjectSpace.dump_all, plain, compressed or in an archive",
        name.string());
}

}  // namespace

std::vector<Path> companion_files(const Path& dump) {
    const std::optional<Path> javacore = find_javacore(dump);
    std::vector<Path> files = javacore ? std::vector{*javacore} : hprof::pieces_of(dump);
    std::erase(files, dump);
    return files;
}

bool is_dump(std::string_view content) {
    return find_opener(plain_start(content).substr(0, format_bytes_needed)) != nullptr;
}

void check_format(std::string_view start, const Path& name) { opener_for(start.substr(0, format_bytes_needed), name); }

std::unique_ptr<Reader> open_reader(const DumpFile& file, const Progress& progress) {
    if (file.size == 0) throw Error("{} is empty", file.name.string());
    Cursor cursor(file, 0, format_bytes_needed);
    return opener_for(cursor.text(std::min<uint64_t>(file.size, format_bytes_needed)), file.name)(file, progress);
}

}  // namespace perfgap::heap
