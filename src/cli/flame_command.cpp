#include "base/error.h"
#include "base/parallel.h"
#include "cli/commands.h"
#include "cli/memory_view.h"

namespace perfgap::cli {
namespace {

report::Document flame_document(const ProfileView& view) {
    report::Document document = view.new_document("flame");
    document.headline = {fmt::format("Flame graph of {}.", view.describe_whole())};
    constexpr auto by_symbol = profile::Grouping::symbol;
    parallel_for(2, [&](size_t part) {
        if (part == 0) return document.figures.push_back(view.flame_graph());
        document.tables = {view.is_of_memory() ? memory_table(view, by_symbol, "symbol")
                                               : view.flat_table(view.rows(by_symbol), "symbol", true)};
    });
    document.tables.back().detail = true;
    return document;
}

int run_flame(const ViewOptions& options) {
    if (options.output.html_file.empty()) throw UsageError("name the page to write, as in -o flame.html");
    const report::Document document = flame_document(ProfileView(options));
    emit(document, options.output);
    tell_user("Wrote " + options.output.html_file);
    return 0;
}

}  // namespace

void add_flame(Command& root) {
    const auto options = std::make_shared<ViewOptions>();
    Command command = root.subcommand("flame", "Draw a recording as a flame graph in a self-contained page");
    add_page_option(command, options->output);
    add_view_options(command, *options);
    command.action([options] { return run_flame(*options); });
}

}  // namespace perfgap::cli
