#include "support/shell.h"

#include <sys/wait.h>

#include <cstdlib>

#include "base/error.h"

namespace perfgap::test {

nlohmann::json Outcome::json() const {
    auto parsed = nlohmann::json::parse(out, nullptr, false);
    if (parsed.is_discarded()) throw Error("no JSON, exit code {}:\n{}\n{}", exit_code, out, err);
    return parsed;
}

Outcome Shell::run(const std::string& script) const {
    const TempDir capture;
    const std::string command = fmt::format(
        R"(cd "{0}" && PATH="{1}/bin:$PATH" CLASSPATH="{1}/tests/classes" XDG_CACHE_HOME="{0}/cache" )"
        R"(XDG_STATE_HOME="{0}/state" bash "{2}" </dev/null >"{3}" 2>"{4}")",
        path().string(), build_dir().string(), capture.write("script", script), capture / "out", capture / "err");
    const int status = std::system(command.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_file(capture / "out"),
            read_file(capture / "err")};
}

nlohmann::json find_row(const nlohmann::json& report, const std::string& table, const std::string& column,
                        const std::string& value) {
    const auto& rows = report.at("tables").at(table);
    for (const auto& row : rows) {
        if (row.at(column) == value) return row;
    }
    throw Error("no row with {} = {} in {}: {:.4000}", column, value, table, rows.dump());
}

}  // namespace perfgap::test
