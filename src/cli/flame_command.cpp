#include <cstdio>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/profile_view.h"

namespace perfgap::cli {
namespace {

int run_flame(const ViewOptions& options) {
    if (options.output.html_file.empty()) throw UsageError("name the page to write, as in -o flame.html");
    const ProfileView view(options);
    report::Document document = view.new_document("flame");
    document.headline = {fmt::format("Flame graph of {}.", view.describe_whole())};
    document.figures.push_back(view.flame_graph());
    const auto rows = profile::flat_table(view.profile(), view.samples(), profile::Grouping::symbol);
    document.tables.emplace_back(view.flat_table(rows, "symbol", true)).detail = true;
    emit(document, options.output);
    std::fprintf(stderr, "Wrote %s\n", printable(options.output.html_file).c_str());
    return 0;
}

}  // namespace

void add_flame(Command& root) {
    const auto options = std::make_shared<ViewOptions>();
    Command command = root.subcommand("flame", "Draw a recording as a flame graph in a self-contained page");
    command.option("-o,--output", "FILE", "The page to write; the same as --html", options->output.html_file);
    add_view_options(command, *options);
    command.action([options] { return run_flame(*options); });
}

}  // namespace perfgap::cli
